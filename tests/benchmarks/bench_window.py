"""The window's memory over many studies."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil

from tests.benchmarks.harness import Row
from tests.benchmarks.routes import at_rest, open_window, run_in
from tests.cohorts import connectivity_study


def run(sizes):
    from gui.jobs import StudyJob

    with TemporaryDirectory() as name, patch.dict(os.environ, NEUROSIEVE_HOME=name):
        folder, window = Path(name), open_window()
        study, held = connectivity_study(folder / "small", regions=100)[0], []
        for number in range(20):
            run_in(window, StudyJob("Benchmark", folder / f"small-{number}", study))
            window.page.show_page("Connections")
            at_rest()
            window.go_home()
            at_rest()
            held.append(psutil.Process().memory_info().rss / 2**20)
        note = f"{held[1]:.0f} MB after two, {held[-1]:.0f} MB after all"
        yield Row("Twenty studies in one window", "30 × 100 × 80", note=note)
        window.close()
