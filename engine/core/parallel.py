"""Threads over kernels that release the GIL, and seeds that do not depend on them."""

import zlib
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import joblib
import numpy as np

from engine.core.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Threads start when first needed and are kept, as a new one takes milliseconds to reach an idle core.
KEPT_THREADS = "neurosieve-worker"
_THREADS = ThreadPoolExecutor(max_workers=1024, thread_name_prefix=KEPT_THREADS)


def worker_count(jobs: int | None) -> int:
    """As in scikit-learn: None is one worker, and -1 is every core."""
    return jobs if jobs and jobs > 0 else joblib.effective_n_jobs(jobs or 1)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None, progress: Progress | None = None
) -> list[Result]:
    """The results in the items' order, or the error of the earliest item that failed.

    Each item is an equal share of the progress. The calling thread works too, and no work outlives the call.
    """
    waiting, results, errors = deque(range(len(items))), dict[int, Result](), dict[int, BaseException]()

    def work() -> None:
        while not errors:
            try:
                place = waiting.popleft()
            except IndexError:
                return
            try:
                if progress:
                    progress.check()
                results[place] = function(items[place])
                if progress:
                    progress.advance(1 / len(items))
            except BaseException as error:
                errors[place] = error

    helpers = [_THREADS.submit(work) for _ in range(min(worker_count(jobs), len(items)) - 1)]
    work()
    wait([helper for helper in helpers if not helper.cancel()])
    try:
        if errors:
            raise errors[min(errors)]
        return [results[place] for place in range(len(items))]
    finally:
        errors.clear()  # their tracebacks lead back here, and would keep the items alive


def derive_seed(seed: int, *place: int | str) -> int:
    """A seed for one place in the work, such as ``derive_seed(study.seed, "repeat", 3)``."""
    words = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in place]
    return int(np.random.SeedSequence([seed, len(words), *words]).generate_state(1)[0] >> 1)
