"""The rows that a split may learn from."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Array
from engine.core.fitted import Scorer
from engine.core.progress import Progress
from engine.core.settings import Classifier
from engine.validation.registry import build_classifier


@dataclass(frozen=True, eq=False)
class Training:
    """Prepared features with no gaps, ``y`` true or 1 for the positive class, and each row's person."""

    X: Array
    y: Array
    persons: Array

    def rows(self, rows: Array) -> "Training":
        return Training(self.X[rows], self.y[rows], self.persons[rows])

    def columns(self, columns: Array) -> "Training":
        return Training(take_columns(self.X, columns), self.y, self.persons)

    @property
    def has_both_classes(self) -> bool:
        return bool(self.y.any() and not self.y.all())


def take_columns(X: Array, columns: Array) -> Array:
    """With no copy when they are all of them, in order."""
    if np.array_equal(columns, np.arange(X.shape[1])):
        return X
    # `take` is the faster, but would first copy all of a table that is laid out by feature.
    return X.take(columns, axis=1) if X.flags.c_contiguous else np.ascontiguousarray(X[:, columns])


def fit_classifier(
    name: str, settings: Classifier, training: Training, seed: int, progress: Progress, jobs: int | None = None
) -> Scorer:
    classifier = build_classifier(name, settings, seed, jobs)
    return classifier.fit(training.X, training.y, groups=training.persons, progress=progress).scorer_
