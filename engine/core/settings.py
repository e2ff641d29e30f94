"""The one description of a study. The study file, the wizard's fields and the manual's reference all come from it."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from engine.core.words import capitalised

Kind = Literal["connectivity", "lesion", "table"]
Selector = Literal[
    "two-step", "svm-rfe", "fscs", "mrmr-mid", "mrmr-miq", "forest-gini", "forest-oob", "mrmr-forward", "mrmr-backward"
]
NetworkScheme = Literal["network", "network-under-sampling", "network-bagging", "network-cbus", "network-cbus-bagging"]
Measure = Literal["mean-dynamic", "variability", "static", "partial", "tangent"]
Value = str | int | float | bool


def option(default: Any, title: str, help_: str, kinds: str = "connectivity lesion table", **limits: Any) -> Any:
    """A setting, with its label, its help and the kinds of study that it applies to."""
    return Field(default, title=title, description=help_, json_schema_extra={"kinds": [*kinds.split()]}, **limits)


def _once_each(names: list[str]) -> list[str]:
    keys = [name.strip().casefold() for name in names]
    return [name for place, name in enumerate(names) if keys.index(keys[place]) == place]


_ONCE_EACH = AfterValidator(_once_each)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Data(Section):
    series: Path | None = option(
        None, "Time series", "A folder, or a pattern such as `scans/*/aal.csv`.", "connectivity"
    )
    features: Path | None = option(None, "Features", "A table, an HDF5 file or a folder.", "lesion table")
    subjects: Path | None = option(None, "Table of subjects", "CSV, TSV or Excel, with a row for each person or visit.")
    sheet: str | None = option(None, "Sheet", "The sheet of the subjects table, if its workbook has several.")
    id: str | None = option(None, "ID column", "The column of IDs; that of the features if there is no subjects table.")
    keep: dict[str, list[Value]] = option({}, "Keep only", "For each column named, the values to keep.")
    exclude: list[Value] = option([], "Leave out", "The IDs of people to leave out.")
    variant: str | None = option(None, "Set of files", "Which of several look-alike sets of files to take.")
    tr: Annotated[float, Field(gt=0, le=60)] | str | None = option(
        None,
        "TR",
        "Seconds between volumes, or the column that gives them. Needed if the files do not.",
        "connectivity",
        union_mode="left_to_right",  # a number in quotation marks is no column's name
    )
    atlas: str | None = option(
        None, "Atlas", "`power264`, `dosenbach160`, `seitzman300`, a table of regions or a label image.", "connectivity"
    )
    orientation: Literal["auto", "time-in-rows", "regions-in-rows"] = option(
        "auto", "Orientation", "What the rows of a series are. Needed only if the files cannot tell.", "connectivity"
    )
    zero_diagonal: Literal["unchanged", "fisher-z"] | None = option(
        None,
        "Matrices with a zero diagonal",
        "They cannot say what they hold. Fisher's z is turned back into r; correlations stay `unchanged`.",
        "connectivity",
    )
    variable: str | None = option(None, "Variable", "The variable to read from `.mat` files that hold several.")
    template: str = option("fsaverage5", "Template", "`fsaverage5`, or a FreeSurfer folder.", "lesion")
    hemisphere: str = option("hemisphere", "Hemisphere column", "The column of a vertex table.", "lesion")
    vertex: str = option("vertex", "Vertex column", "The column of a vertex table.", "lesion")
    ignore: list[str] = option([], "Not features", "Columns or overlays that are not to be features.", "lesion table")
    age: str | None = option(None, "Age column", "Found by its name if not given.")
    sex: str | None = option(None, "Sex column", "Found by its name if not given.")
    motion: str | None = option(
        None, "Motion column", "Mean framewise displacement in mm, if no confounds files give it.", "connectivity"
    )


class Extraction(Section):
    """How series are taken from 4D NIfTI scans."""

    radius_mm: float = option(5.0, "Sphere radius (mm)", "For an atlas of coordinates.", "connectivity", gt=0, le=20)
    confounds: Literal["motion", "full", "none"] = option(
        "motion", "Regress out", "Six motion parameters; or 24, with white matter and CSF; or none.", "connectivity"
    )
    high_pass_hz: float = option(0.01, "High-pass (Hz)", "0 turns it off.", "connectivity", ge=0, le=1)
    low_pass_hz: float = option(0.1, "Low-pass (Hz)", "0 turns it off.", "connectivity", ge=0, le=5)
    censor_mm: float = option(
        0.5, "Censor above (mm)", "Volumes that moved more are left out. 0 keeps all.", "connectivity", ge=0, le=10
    )


class Group(Section):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    name: str = option(..., "Name", "What legends and reports call the group.", min_length=1)
    values: list[Value] | None = option(None, "Values", "The values of the column that put someone in the group.")
    from_: float | None = option(None, "From", "The least value in the group.", alias="from")
    below: float | None = option(None, "Below", "The group's values are under this.")

    @model_validator(mode="after")
    def _values_or_range(self) -> Self:
        if bool(self.values) == (self.from_ is not None or self.below is not None):
            raise ValueError(f"give the group “{self.name}” either values, or a range with from and below")
        if self.from_ is not None and self.below is not None and self.from_ >= self.below:
            raise ValueError(f"in the group “{self.name}”, from must be less than below")
        return self


class Outcome(Section):
    column: str | None = option(
        None, "Column", "The column that says who is in which group. With none, values are folder or file names."
    )
    groups: list[Group] = option([], "Groups", "Two groups; the first is the positive one.")

    @model_validator(mode="after")
    def _two_groups(self) -> Self:
        if self.groups and len({group.name.strip().casefold() for group in self.groups}) != len(self.groups):
            raise ValueError("give the groups different names")
        if len(self.groups) not in (0, 2):
            raise ValueError(f"name two groups, not {len(self.groups)}")
        return self


class Connectivity(Section):
    measure: Measure = option("mean-dynamic", "Measure", "What an edge's value is.", "connectivity")
    window_seconds: float = option(
        60.0, "Window (s)", "The length of the sliding window.", "connectivity", ge=5, le=3600
    )
    step: int = option(1, "Window step (volumes)", "How far the window moves.", "connectivity", ge=1, le=1000)
    max_motion_mm: float = option(
        0.5,
        "Most motion (mm)",
        "People whose mean displacement is known and larger are left out.",
        "connectivity",
        gt=0,
    )
    min_minutes: float = option(
        3.0, "Least usable minutes", "People left with less by censoring are left out.", "connectivity", ge=0
    )


class Selection(Section):
    methods: Annotated[list[Selector], _ONCE_EACH] = option(
        ["two-step"], "Selection methods", "All run on the same splits; the first is the headline.", min_length=1
    )
    features: Annotated[int, Field(ge=1, le=100_000)] | Literal["auto"] | None = option(
        None,
        "Features to keep",
        "A count, or `auto` to tune it on training people. If not given: 200 edges, a quarter of a table's columns "
        "(at most 200), or where a sequential search cuts.",
    )
    resamples: int = option(20, "Resamples", "How often two-step repeats its first step.", ge=1, le=1000)
    pool_factor: float = option(1.5, "Pool", "Two-step's pool, as a multiple of the features kept.", ge=1, le=1000)
    drop_share: float = option(
        0.0, "Share dropped a step", "0 is the exact elimination. A share is for thousands of people.", ge=0, le=0.5
    )
    correlation: Literal["absolute", "signed"] = option(
        "absolute", "Correlation in FSCS", "The paper's signed form rewards a mirrored copy."
    )
    literal: bool = option(
        False, "Literal mRMR formula", "The paper's sequential search as printed, which fails on rare lesions."
    )

    @property
    def eliminates(self) -> bool:
        return not {"two-step", "svm-rfe"}.isdisjoint(self.methods)


class Classifier(Section):
    method: Literal["svm", "rusboost", "logistic"] = option("svm", "Classifier", "What is fitted to the kept features.")
    C: float = option(1.0, "SVM penalty C", "Larger fits the training people more closely.", gt=0, le=1e6)
    trees: int = option(100, "Trees", "RUSBoost's rounds.", ge=1, le=5000)
    learning_rate: float = option(0.1, "Learning rate", "RUSBoost's rate.", gt=0, le=1)
    minority_share: float = option(0.6, "Minority share M", "The rarer class's share of each tree's rows.", gt=0, lt=1)
    max_depth: int = option(5, "Tree depth", "The depth of RUSBoost's trees.", ge=1, le=10)
    tune: bool = option(False, "Tune RUSBoost", "Choose M, trees and rate on training people, nested.")
    tuning_repeats: int = option(3, "Tuning splits", "Inner 70:30 splits by person.", ge=1, le=50)
    comparators: Annotated[list[NetworkScheme], _ONCE_EACH] = option(
        [], "Neural networks to compare", "The lesion paper's five schemes, on all features.", "lesion table"
    )


class Validation(Section):
    scheme: Literal["holdout", "folds", "leave-site-out"] = option("holdout", "Scheme", "How people are held out.")
    repeats: int = option(20, "Repeats", "How often the hold-out or the folds are drawn.", ge=1, le=1000)
    folds: int = option(5, "Folds", "The number of folds.", ge=2, le=100)
    test_share: float = option(0.3, "Share held out", "The share of people in a hold-out.", ge=0.05, le=0.6)
    person: str | None = option(None, "Person column", "Joins rows that are one person, such as visits or twins.")
    site: str | None = option(None, "Site column", "Found by its name if not given.")
    confounds: Annotated[list[str], _ONCE_EACH] = option(
        [], "Confounds", "Columns for the confounds-only baseline.", "connectivity table"
    )
    remove_confounds: Literal["no", "training", "controls"] = option(
        "no",
        "Remove the confounds",
        "Regress them out, fitted on all training people or on those of the second group.",
        "connectivity table",
    )
    harmonise: bool = option(False, "Harmonise sites", "ComBat, fitted on training people.", "connectivity table")
    tangent_baseline: bool = option(
        False, "Tangent baseline", "Also run tangent connectivity with logistic regression.", "connectivity"
    )
    permutations: int = option(
        0,
        "Permutations",
        "The most label shuffles for a test of the whole procedure.",
        "connectivity table",
        ge=0,
        le=10_000,
    )
    permutation_repeats: int = option(
        3, "Splits a permutation", "For the real and the shuffled labels alike.", "connectivity table", ge=1, le=100
    )
    split_by_vertex: bool = option(
        False, "Also split by vertex", "The paper's optimistic figure, shown beside the honest one.", "lesion"
    )


class Graph(Section):
    binary_threshold: float | None = option(
        None, "Binary graph: least |r|", "Keep stronger edges, unweighted.", "connectivity", gt=0, lt=1
    )
    binary_density: float | None = option(
        None, "Binary graph: density", "Keep this share of the edges, unweighted.", "connectivity", gt=0, le=1
    )
    whole_brain_local_efficiency: bool = option(
        False, "Whole-brain local efficiency", "It is slow on dense graphs.", "connectivity"
    )
    adjust_for_strength: bool = option(
        False, "Adjust tests for mean |r|", "Tests of shape, not strength.", "connectivity"
    )

    @model_validator(mode="after")
    def _one_binary_rule(self) -> Self:
        if self.binary_threshold is not None and self.binary_density is not None:
            raise ValueError("give binary_threshold or binary_density, not both")
        return self


class Lesion(Section):
    border_mm: float = option(
        40.0, "Border (mm)", "Cortex this near a lesion stays out of training.", "lesion", ge=0, le=100
    )
    least_area_mm2: float = option(
        50.0, "Least cluster (mm²)", "Smaller patches are no clusters.", "lesion", ge=0, le=5000
    )
    training_vertices: int = option(
        2_000_000, "Training vertices", "All lesional ones, and a sample of the rest.", "lesion", ge=1000, le=20_000_000
    )
    z_score: bool = option(
        False, "Z-score against controls", "For raw ready-made features. FreeSurfer folders always get it.", "lesion"
    )
    flair: bool = option(True, "Use FLAIR", "Off, FreeSurfer folders give the ten features that need none.", "lesion")


_LESION_DEFAULTS: dict[str, dict[str, Any]] = {
    "selection": {"methods": ["mrmr-forward"]},
    "classifier": {"method": "rusboost"},
    "validation": {"scheme": "folds", "repeats": 1},
}


class Study(Section):
    kind: Kind = option("connectivity", "Kind of study", "`connectivity`, `lesion` or `table`.")
    title: str = option("", "Title", "Heads the results and the report.", max_length=200)
    seed: int = option(0, "Seed", "The same seed gives the same results.", ge=0, lt=2**32)
    truth: Path | None = option(None, "Planted truth", "What a simulation planted, to show beside what is found.")
    data: Data = Data()
    outcome: Outcome = Outcome()
    extraction: Extraction = Extraction()
    connectivity: Connectivity = Connectivity()
    lesion: Lesion = Lesion()
    selection: Selection = Selection()
    classifier: Classifier = Classifier()
    validation: Validation = Validation()
    graph: Graph = Graph()

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_kind(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("kind") != "lesion":
            return given
        sections = {name: given.get(name, {}) for name in _LESION_DEFAULTS}
        return given | {
            name: _LESION_DEFAULTS[name] | part for name, part in sections.items() if isinstance(part, dict)
        }

    @property
    def group_names(self) -> tuple[str, ...]:
        named = tuple(group.name for group in self.outcome.groups)
        return named or (("patients", "controls") if self.kind == "lesion" else ())

    @property
    def heading(self) -> str:
        return self.title or capitalised(" against ".join(self.group_names))
