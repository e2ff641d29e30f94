"""The exact elimination beside scikit-learn's approximate one."""

import numpy as np
import pandas as pd
from sklearn.feature_selection import RFE
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from engine.connectivity import mean_dynamic_connectivity
from engine.selection import SVMRFE
from tests.benchmarks.harness import SHARED, Row, best_time, peak_gb

KEEP = 200


def simulated(people, features, effect=0.5, first_group=0.5):
    X = np.random.default_rng(0).standard_normal((people, features))
    y = np.arange(people) < first_group * people
    X[y, :100] += effect
    return X, y


def real_scans(people):
    """ABIDE's mean windowed correlations, and who is older than the median."""
    folder = SHARED / "data" / "abide"
    files = sorted((folder / "rois_cc200").glob("*.1D"))[:people]
    table = pd.read_csv(folder / "Phenotypic_V1_0b_preprocessed1.csv", index_col="FILE_ID")
    ages = table.loc[[file.stem.removesuffix("_rois_cc200") for file in files], "AGE_AT_SCAN"].to_numpy()
    X = np.array([mean_dynamic_connectivity(np.loadtxt(file), 30) for file in files], dtype=np.float64)
    return np.nan_to_num(scale(X)), ages > np.median(ages)


def exact(name, X, y, repeats=5):
    seconds, _ = best_time(lambda: SVMRFE(KEEP).fit(X, y), repeats)
    peer, _ = best_time(lambda: RFE(SVC(kernel="linear"), n_features_to_select=KEEP, step=0.1).fit(X, y), repeats)
    shape, peak = f"{name}, {len(X):,} × {X.shape[1]:,}", peak_gb(lambda: SVMRFE(KEEP).fit(X, y), X)
    return Row("Exact elimination", shape, seconds, "RFE(step=0.1)", peer, peak)


def run(sizes):
    with threadpool_limits(1):
        SVMRFE(5).fit(*simulated(20, 200))  # compiles the kernels
        if "small" in sizes:
            yield exact("simulated", *simulated(60, 4005))
        if "paper" in sizes:
            if (SHARED / "data").is_dir():
                yield exact("real scans", *real_scans(208))
                yield exact("real scans", *real_scans(90))
            yield exact("simulated", *simulated(208, 34_716))
            yield exact("no signal", *simulated(208, 34_716, effect=0))
            yield exact("groups of 1:4", *simulated(400, 12_720, first_group=0.2))
        if "large" in sizes:
            yield exact("ten times the people", *simulated(2080, 19_900, effect=0.1), repeats=1)
            yield exact("ten times the edges", *simulated(208, 199_000, effect=0.3), repeats=1)
