"""How far each edge's correlation strays from its mean over the windows."""

import numpy as np

from engine.core.arrays import Array
from engine.core.kernels import vector_kernel


@vector_kernel
def add_squared_deviations(core_products: Array, scales: Array, extras: Array, mean: Array, squares: Array) -> None:
    """For the windows of one ``Bundle``, below the diagonal. A window in which a region is flat adds nothing."""
    row = np.empty(len(mean))
    for i in range(len(mean)):
        for window in range(len(scales)):
            scale, extra = scales[window], extras[window]
            if scale[i] == 0:
                continue
            for j in range(i):
                row[j] = core_products[i, j] * scale[i] * scale[j] - mean[i, j]
            for volume in range(len(extra)):
                own = extra[volume, i]
                for j in range(i):
                    row[j] += own * extra[volume, j]
            for j in range(i):
                squares[i, j] += row[j] * row[j] if scale[j] else 0.0
