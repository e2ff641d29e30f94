"""Ready-made choices of method."""

from dataclasses import dataclass
from typing import Any, get_args

from engine.core.settings import Kind, NetworkScheme, Study
from engine.core.study_file import changed

PAPER_SELECTORS = ["two-step", "svm-rfe", "fscs", "mrmr-mid", "mrmr-miq", "forest-gini", "forest-oob"]


@dataclass(frozen=True)
class Preset:
    name: str
    description: str
    changes: dict[str, Any]
    caution: str = ""


_QUICK = Preset(
    "Quick look",
    "A first answer from five splits. Its list of features is less settled.",
    {"validation.repeats": 5, "selection.resamples": 5},
)
_STANDARD = Preset("Standard", "Two-step selection and a linear SVM, tested on held-out people in 20 splits.", {})

PRESETS: dict[Kind, tuple[Preset, ...]] = {
    "connectivity": (
        _QUICK,
        _STANDARD,
        Preset(
            "As in the paper",
            "Two-step with the paper's signed correlation, beside its six comparators on the same 20 splits.",
            {"selection.methods": PAPER_SELECTORS, "selection.correlation": "signed"},
            "The paper is optimistic where it reads its best size off the test curve, and where it tests graphs on "
            "the people who chose their edges. Here the size is fixed beforehand and those tests use held-out people.",
        ),
    ),
    "lesion": (
        Preset(
            "Quick look",
            "A first answer from three folds, fewer trees and fewer vertices.",
            {"validation.folds": 3, "classifier.trees": 50, "lesion.training_vertices": 300_000},
        ),
        Preset(
            "Standard", "Forward mRMR search and RUSBoost. Each person's map is from a model that never saw them.", {}
        ),
        Preset(
            "As in the paper",
            "Both searches, RUSBoost tuned in ten inner splits and the five neural networks, on one 70:30 split.",
            {
                "selection.methods": ["mrmr-forward", "mrmr-backward"],
                "classifier.tune": True,
                "classifier.tuning_repeats": 10,
                "classifier.comparators": list(get_args(NetworkScheme)),
                "validation.scheme": "holdout",
                "validation.split_by_vertex": True,
            },
            "The paper splits vertices, not patients, so its model can recognise the patient. That optimistic figure "
            "is shown only beside the one from held-out patients.",
        ),
    ),
    "table": (_QUICK, _STANDARD),
}


def quick_limits(study: Study) -> dict[str, Any]:
    """The changes that give a large cohort its first answer in minutes."""
    selection, repeats, changes = study.selection, study.validation.repeats, dict[str, Any]()
    if repeats > (most := 3 if study.validation.scheme == "holdout" and study.kind != "lesion" else 1):
        changes["validation.repeats"] = most
    if "two-step" in selection.methods and selection.resamples > 3:
        changes["selection.resamples"] = 3
    if selection.eliminates and selection.drop_share < 0.2:
        changes["selection.drop_share"] = 0.2
    if study.kind == "lesion" and study.lesion.training_vertices > 300_000:
        changes["lesion.training_vertices"] = 300_000
    return changes


def with_preset(study: Study, preset: Preset) -> Study:
    """The study with this preset, and with nothing left of another or of ``quick_limits``."""
    others = ["selection.drop_share", *(key for other in PRESETS[study.kind] for key in other.changes)]
    return changed(study, dict.fromkeys(others) | preset.changes)
