"""Each job of a study through the window, the command line and Python, always in a process of its own.

The window and Python are timed from the click or the call, and the command line with its start-up.
"""

import json
import os
import sys
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from tests.benchmarks.harness import command, process

ROUTES = ("command", "window", "python")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def measure(route, job, *paths, tr=None, home=None):
    """Seconds, peak GB, and the window's longest stall. ``paths`` are the job's inputs and then its output."""
    if route == "command":
        words = paths if job == "check" else [*paths[:-1], "--out", paths[-1]]
        return *command(job, *words, *(["--tr", tr] if tr else []), home=home)[:2], None
    _, peak, output = process([sys.executable, "-m", __name__, route, job, tr or 0, *paths], home)
    seconds, stall = json.loads(output.splitlines()[-1])
    return seconds, peak, stall


def until(done):
    """Run the event loop. Returns the time taken, and the longest gap between the ticks of a 5 ms timer."""
    from PySide6.QtCore import QEventLoop, QTimer

    loop, timer, ticks = QEventLoop(), QTimer(interval=5), [time.perf_counter()]

    def tick():
        ticks.append(time.perf_counter())
        if done():
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return ticks[-1] - ticks[0], max(later - earlier for earlier, later in pairwise(ticks))


def application():
    from PySide6.QtWidgets import QApplication

    from gui import theme

    started = QApplication.instance() or QApplication([])
    theme.apply("light")
    return started


def at_rest():
    from gui import tasks

    return until(lambda: not tasks.running_tasks())


def open_window():
    from gui.main_window import MainWindow

    application()
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    window.start_up()
    at_rest()
    return window


def run_in(window, job):
    from engine.results.folder import is_finished
    from gui.viewers.results_page import ResultsPage

    window._run(job)
    timing = until(lambda: isinstance(window.page, ResultsPage) or not (window.page.at_work or is_finished(job.folder)))
    assert is_finished(job.folder), "the run failed"
    return timing


def _in_window(job, paths, changes):
    with closing(open_window()) as window:
        return _clicked(window, job, paths, changes)


def _clicked(window, job, paths, changes):
    from engine.core.study_file import load_study
    from engine.results.folder import Results
    from gui.jobs import ApplyJob, StudyJob
    from gui.report.dialog import ask_for_report

    if job == "run":
        return run_in(window, StudyJob("Benchmark", paths[1], load_study(paths[0])))
    if job == "apply":
        return run_in(window, ApplyJob("Benchmark", paths[2], paths[0], [paths[1]], changes))
    if job == "report":
        dialog = ask_for_report(window, Results.open(paths[0]), None)
        until(lambda: True)
        dialog.save(paths[1])
        timing = at_rest()
        assert dialog.written, dialog.outcome.text()
        return timing
    window.open_path(paths[0])
    steps = [until(lambda: window.page is not window.home), at_rest()]
    window.page.go_to(4)
    steps.append(at_rest())
    assert window.page.summary.check.estimate
    return sum(seconds for seconds, _ in steps), max(stall for _, stall in steps)


def _in_python(job, paths, changes):
    from engine import workflows
    from engine.core.study_file import load_study

    function = {"check": workflows.check_study, "run": workflows.run_study, "apply": workflows.apply_model}.get(job)
    if job == "report":
        from engine.results.folder import Results
        from gui.report.writing import write_report

        application()
    started = time.perf_counter()
    if job == "report":
        write_report(Results.open(paths[0]), paths[1])
    elif job == "apply":
        function(paths[0], [paths[1]], paths[2], changes=changes)
    else:
        function(load_study(paths[0]), *paths[1:])
    return time.perf_counter() - started, None


if __name__ == "__main__":
    route, job, tr, *paths = sys.argv[1:]
    work = _in_window if route == "window" else _in_python
    print(json.dumps(work(job, list(map(Path, paths)), {"data.tr": float(tr)} if float(tr) else {})), flush=True)
