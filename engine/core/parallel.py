"""Threads over kernels that release the GIL, and seeds that do not depend on them."""

import os
import threading
import zlib
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import joblib
import numpy as np

from engine.core.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

KEPT_THREADS = "neurosieve-worker"


@cache
def _threads_of(process: int) -> ThreadPoolExecutor:
    """Threads are kept, as a new one takes milliseconds to reach an idle core. A fork does not inherit them."""
    return ThreadPoolExecutor(max_workers=1024, thread_name_prefix=KEPT_THREADS)


class _Batch:
    """Numbered calls, of which at most ``room`` run at once. The first error cancels those that have not begun."""

    def __init__(self, call: Callable[[int], None], count: int, room: int) -> None:
        self.call, self.waiting, self.room = call, deque(range(count)), room
        self.running, self.errors = 0, dict[int, BaseException]()


class _Team:
    """The threads of an outermost map. One that has run out of items helps with the maps within the others' items."""

    def __init__(self) -> None:
        self._changed, self._batches = threading.Condition(), list[_Batch]()

    def run(self, batch: _Batch, more_threads: int) -> None:
        with self._changed:
            self._batches.append(batch)
            self._changed.notify_all()
        helpers = [_threads_of(os.getpid()).submit(self._serve, batch) for _ in range(more_threads)]
        try:
            self._serve(batch)
        finally:
            with self._changed:
                batch.waiting.clear()
                self._batches.remove(batch)
                self._changed.notify_all()
            wait([helper for helper in helpers if not helper.cancel()])

    def _serve(self, own: _Batch) -> None:
        outside = _team.set(self)
        try:
            while self._call_one(own):
                pass
        finally:
            _team.reset(outside)

    def _call_one(self, own: _Batch) -> bool:
        """False once ``own`` has ended. Older batches are left alone: their items would pile up on this thread's."""
        with self._changed:
            while True:
                if own not in self._batches or not (own.waiting or own.running):
                    return False
                younger = self._batches[self._batches.index(own) :]
                if batch := next((each for each in younger if each.waiting and each.running < each.room), None):
                    break
                self._changed.wait()
            place = batch.waiting.popleft()
            batch.running += 1
        try:
            batch.call(place)
        except BaseException as error:
            batch.errors[place] = error
        with self._changed:
            batch.running -= 1
            if batch.errors:
                batch.waiting.clear()
            self._changed.notify_all()
        return True


_team: ContextVar[_Team | None] = ContextVar("team", default=None)


def worker_count(jobs: int | None) -> int:
    """As in scikit-learn: None is one worker, and -1 is every core."""
    return joblib.effective_n_jobs(jobs) if jobs and jobs < 0 else jobs or 1


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None, progress: Progress | None = None
) -> list[Result]:
    """The results in the items' order, or the error of the earliest item that failed. No work outlives the call.

    Each item is an equal share of the progress. A map within another adds no threads: it gets those that fall idle.
    """
    results: dict[int, Result] = {}

    def call(place: int) -> None:
        if progress:
            progress.check()
        results[place] = function(items[place])
        if progress:
            progress.advance(1 / len(items))

    if (workers := worker_count(jobs)) == 1:
        for place in range(len(items)):
            call(place)
    else:
        batch, team = _Batch(call, len(items), workers), _team.get()
        (team or _Team()).run(batch, 0 if team else workers - 1)
        try:
            if batch.errors:
                raise batch.errors[min(batch.errors)]
        finally:
            del batch.call, batch.errors  # tracebacks and the pool's queue lead to the batch, and may outlive the items
    return [results[place] for place in range(len(items))]


def derive_seed(seed: int, *place: int | str) -> int:
    """A seed for one place in the work, such as ``derive_seed(study.seed, "repeat", 3)``."""
    words = [zlib.crc32(part.encode()) if isinstance(part, str) else part for part in place]
    return int(np.random.SeedSequence([seed, len(words), *words]).generate_state(1)[0] >> 1)
