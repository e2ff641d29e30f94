"""How far apart two groups lie in each feature."""

import numpy as np
import pandas as pd

from engine.core.arrays import Array


def hedges_g(values: Array, is_first: Array) -> Array:
    groups = [pd.DataFrame(values[rows], dtype=float) for rows in (is_first, ~is_first)]
    freedom = (groups[0].count() + groups[1].count() - 2).clip(lower=1)
    pooled = np.sqrt(sum(group.var(ddof=0) * group.count() for group in groups) / freedom)
    # Groups that differ and have no spread within them are measured against the spread of everyone.
    overall = pd.concat(groups).std(ddof=0)
    pooled = pooled.where(pooled > 1e-10 * overall, overall).where(overall > 0)
    return ((groups[0].mean() - groups[1].mean()) / pooled * (1 - 3 / (4 * freedom - 1))).fillna(0).to_numpy()
