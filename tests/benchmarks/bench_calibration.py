"""How often cohorts with nothing to find give a small p-value, or an interval that misses chance."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from engine.connectivity import mean_dynamic_connectivity
from engine.graph import compare_groups, graph_metrics
from engine.simulation.connectivity import simulate_connectivity
from engine.workflows import run_study
from tests.benchmarks.harness import Row
from tests.cohorts import connectivity_study

DESIGNS = [
    ((20, 20), {"validation.repeats": 10}),
    ((14, 28), {"validation.repeats": 10}),
    ((20, 20), {"validation.scheme": "folds", "validation.repeats": 1}),
    ((24, 18), {"validation.scheme": "leave-site-out"}),
]
CHEAP = {
    "selection.resamples": 2,
    "selection.features": 10,
    "validation.permutations": 39,
    "validation.permutation_repeats": 2,
}


def null_cohort(seed):
    people, changes = DESIGNS[seed % len(DESIGNS)]
    with TemporaryDirectory() as folder:
        study, _ = connectivity_study(Path(folder), CHEAP | changes, people, regions=20, effect=0, seed=seed)
        results = run_study(study, Path(folder, "out"), jobs=1)
        graph = results.table("graph").set_index("graph")
    summary = results.summary
    scores, lead = summary["methods"]["two-step"], summary["differences"]["all-features"]
    return {
        "Permutation p ≤ 0.05": summary["permutation"]["p"] <= 0.05,
        "Graph p < 0.05, selected edges": (graph["p"]["selected"] < 0.05).mean(),
        "Graph p < 0.05, whole brain": (graph["p"]["whole-brain"] < 0.05).mean(),
        "Interval of balanced accuracy covers 0.50": scores["balanced_accuracy_low"]
        <= 0.5
        <= scores["balanced_accuracy_high"],
        "Interval of AUC covers 0.50": scores["auc_low"] <= 0.5 <= scores["auc_high"],
        "Paired interval against all features covers 0": lead["balanced_accuracy_low"]
        <= 0
        <= lead["balanced_accuracy_high"],
        "Mean balanced accuracy": scores["balanced_accuracy"],
    }


def whole_brain_null(seed):
    """The same cohorts' whole-brain test alone, which is cheap enough for many more of them."""
    networks = np.resize(["visual", "motor", "default", "salience"], 20).tolist()
    cohort = simulate_connectivity(DESIGNS[seed % len(DESIGNS)][0], networks=networks, effect=0, seed=seed, volumes=80)
    metrics = graph_metrics(
        np.array([mean_dynamic_connectivity(series, 20) for series in cohort.series]), local_efficiency=False
    )
    tests, _ = compare_groups(metrics, cohort.groups == 0, np.arange(len(cohort.groups)), permutations=999, seed=seed)
    return (tests["p"] < 0.05).mean()


def run(sizes):
    cohorts = 1000 if "large" in sizes else 240 if "paper" in sizes else 24
    for name, share in pd.DataFrame(map(null_cohort, range(cohorts))).mean().items():
        yield Row(name, f"{cohorts} null cohorts", note=f"{share:.1%}")
    share = np.mean([whole_brain_null(seed) for seed in range(25 * cohorts)])
    yield Row("Graph p < 0.05, whole brain", f"{25 * cohorts:,} null cohorts", note=f"{share:.1%}")
