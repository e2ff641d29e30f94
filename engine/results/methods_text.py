"""The methods section of a paper, written from what really ran. It names no person and no path."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.core.settings import Group
from engine.core.words import count, decimal, display_name, listed, people
from engine.inputs.atlases import BUILT_IN
from engine.results.folder import Results
from engine.results.methods_fitting import classifier, selection
from engine.results.references import Citations

Sentences = Iterator[str]
_LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "scikit-learn": "scikit-learn", "numba": "Numba"}
_MOST_VALUES = 3
_REGRESSED = {
    "motion": "six motion parameters were regressed out",
    "full": "24 motion parameters and the white-matter and CSF signals were regressed out",
    "none": "no confounds were regressed out",
}
_FROM_FREESURFER = ("xhemi", "sphere.reg")


@dataclass(frozen=True)
class Methods:
    paragraphs: tuple[str, ...]
    references: tuple[str, ...]

    def __str__(self) -> str:
        numbered = "\n".join(f"[{number}] {work}" for number, work in enumerate(self.references, 1))
        return "\n\n".join([*self.paragraphs, *[f"References\n{numbered}"] * bool(numbered)])


def methods_text(results: Results) -> Methods:
    cite = Citations()
    features = {"connectivity": _connectivity, "lesion": _surfaces, "table": _table}[results.kind](results, cite)
    if results.is_applied:
        parts = [[_sample(results), features], [_application(results, cite), _software(results)]]
    elif results.kind == "lesion":
        fitting = [_splits(results), _training_vertices(results), selection(results, cite), classifier(results, cite)]
        parts = [[_sample(results), features], fitting, [_detection(results), _software(results)]]
    else:
        fitting = [_splits(results), _preparation(results, cite), selection(results, cite), classifier(results, cite)]
        parts = [[_sample(results), features], fitting, [_scores(results, cite), _graphs(results, cite)]]
        parts[-1].append(_software(results))
    paragraphs = tuple(" ".join(sentence for part in paragraph for sentence in part) for paragraph in parts)
    return Methods(paragraphs, cite.references)


def _sizes(groups: dict[str, int]) -> str:
    return listed([f"{name} (n = {number:,})" for name, number in groups.items()])


def _range(group: Group) -> str:
    ends = (("from", group.from_), ("below", group.below))
    return f"{group.name} {' and '.join(f'{word} {end:g}' for word, end in ends if end is not None)}"


def _sample(results: Results) -> Sentences:
    summary, outcome, rows = results.summary, results.study.outcome, results.table("people")
    if results.is_applied:
        yield f"A saved model was applied to {people(rows['person'].nunique())}."
    else:
        yield f"The study compared {_sizes(summary['groups'])}."
        if ranges := [_range(group) for group in outcome.groups if not group.values]:
            yield f"Groups were defined by {outcome.column}: {'; '.join(ranges)}."
        yield from _kept(results)
        if results.study.truth:
            yield "The data were simulated."
    if rows["person"].nunique() < len(rows):
        yield f"The {len(rows):,} records came from {people(rows['person'].nunique())}."
    if excluded := summary["excluded"]:
        reasons = [each["reason"] for each in excluded]
        tally = "; ".join(f"{reason}: {reasons.count(reason):,}" for reason in dict.fromkeys(reasons))
        yield f"A further {len(excluded):,} {'was' if len(excluded) == 1 else 'were'} left out ({tally})."


def _kept(results: Results) -> Sentences:
    """A filter with a value for each person could name them, so only a few values are spelt out."""
    most = min(_MOST_VALUES, results.table("people")["person"].nunique() - 1)
    for column, values in results.study.data.keep.items():
        spelt = " or ".join(map(str, values)) if len(values) <= most else f"one of {len(values):,} values"
        yield f"Only records whose {column} was {spelt} were considered."


def _table(results: Results, cite: Citations) -> Sentences:
    features = "features" if results.is_applied else count(_all_features(results), "feature")
    yield f"Each person was described by {features} from a table."


def _all_features(results: Results) -> int:
    return int(results.summary["methods"]["all-features"]["features"])


def _knows_motion(results: Results) -> bool:
    return bool(results.table("people").filter(["motion"]).notna().any(axis=None))


def _extraction(results: Results) -> Sentences:
    study, settings = results.study, results.study.extraction
    names = [Path(name).name.lower() for name in results.run["inputs"] if name != study.data.atlas]
    if not any(name.endswith((".nii", ".nii.gz")) and not name.endswith("tseries.nii") for name in names):
        return
    image = Path(study.data.atlas or "").name.lower().endswith((".nii", ".nii.gz", ".mgz"))
    where = "each labelled region" if image else f"spheres of radius {settings.radius_mm:g} mm"
    steps = [f"Series were averaged from 4D scans over {where}", _REGRESSED[settings.confounds]]
    passes = (("high", settings.high_pass_hz), ("low", settings.low_pass_hz))
    if filters := [f"{name}-pass {hertz:g} Hz" for name, hertz in passes if hertz]:
        steps.append(f"the series were filtered ({', '.join(filters)})")
    if settings.censor_mm and _knows_motion(results):
        steps.append(f"volumes with a framewise displacement over {settings.censor_mm:g} mm were censored")
    yield f"{'; '.join(steps)}."


def _connectivity(results: Results, cite: Citations) -> Sentences:
    settings, atlas, regions = results.study.connectivity, results.study.data.atlas, len(results.table("regions"))
    source = f" of the {BUILT_IN[atlas]} atlas {cite(atlas)}" if atlas in BUILT_IN else ""
    if not source and atlas and not results.is_applied:
        source = f" of the atlas “{results.summary['atlas']}”"
    timing = ""
    if results.has("scans.csv") and len(times := results.table("scans")["tr"].dropna()):
        timing = f" (TR {' to '.join(f'{tr:g}' for tr in sorted({times.min(), times.max()}))} s)"
    given = (
        "Connectivity" if results.is_applied or results.has("scans.csv") else "From ready-made matrices, connectivity"
    )
    yield f"{given} was measured between {regions:,} regions{source}{timing}."
    yield from _extraction(results)
    windows = f"sliding windows of {settings.window_seconds:g} s, moved by {count(settings.step, 'volume')}"
    match settings.measure:
        case "mean-dynamic":
            yield f"An edge's value was Pearson's r averaged over {windows} {cite('two-step')}."
        case "variability":
            yield f"An edge's value was the standard deviation of Pearson's r across {windows}."
        case "static":
            yield "An edge's value was Pearson's r over the whole scan."
        case "partial":
            yield "An edge's value was the partial correlation, from a shrunk covariance matrix."
        case "tangent":
            yield (
                "Edges were the tangent-space coordinates of each shrunk covariance matrix, at the geometric mean of "
                f"the training people {cite('tangent')}."
            )
    if not results.is_applied:
        yield f"This gave {count(_all_features(results), 'usable edge')}."
    if _knows_motion(results):
        yield f"The limit on mean framewise displacement was {settings.max_motion_mm:g} mm."


def _surfaces(results: Results, cite: Citations) -> Sentences:
    lesion = results.summary["lesion"]
    features = count(len(lesion["features"]), "feature")
    if lesion["route"] in _FROM_FREESURFER:
        yield (
            f"From FreeSurfer reconstructions {cite('freesurfer')}, {features} "
            f"{'that the model uses ' * results.is_applied}were computed at each vertex, following Adler et al. "
            f"{cite('adler')}. The measures were smoothed to 10 mm FWHM, z-scored within each person and resampled to "
            f"{lesion['template']}."
        )
        if lesion["route"] == "sphere.reg":
            yield "Asymmetry was approximate, against the nearest vertex of the mirrored opposite hemisphere."
    else:
        mesh = f" of {lesion['template']}" if lesion["template"] else ""
        yield f"Each vertex{mesh} was described by {features}, which had been computed beforehand."
    if lesion.get("norms"):
        yield f"Each vertex was z-scored against {lesion['norms']}, and nobody was in their own norm."


def _splits(results: Results) -> Sentences:
    settings, splits = results.study.validation, results.summary["splits"]
    if settings.scheme == "holdout":
        scheme = f"{count(splits, 'stratified hold-out split')}, with {settings.test_share:.0%} held out in each"
    elif settings.scheme == "folds":
        repeated = f", repeated {settings.repeats} times" * (settings.repeats > 1)
        scheme = f"stratified {splits // settings.repeats}-fold cross-validation{repeated}"
    else:
        scheme = f"leaving out each of {splits} sites in turn"
    yield f"Performance was estimated by {scheme}."
    if results.by_person:
        yield "No person was on both sides of a split, and every step below was fitted on training people only."
    else:
        yield "The data named no people, so the split was by vertex and the estimates are optimistic."


def _preparation(results: Results, cite: Citations) -> Sentences:
    settings, steps = results.study.validation, ["Missing values were filled with the mean"]
    if settings.harmonise:
        steps.append(f"sites were harmonised by ComBat without covariates {cite('combat')}")
    if settings.remove_confounds != "no" and (confounds := results.summary.get("confounds")):
        fitted = f", as fitted in {results.groups[1]}" * (settings.remove_confounds == "controls")
        steps.append(f"confounds ({', '.join(confounds)}) were regressed out{fitted}")
    yield f"{listed([*steps, 'features were standardised'])}."


def _scores(results: Results, cite: Citations) -> Sentences:
    summary = results.summary
    yield (
        f"Scores, with {results.groups[0]} as the positive class, are means over the repeats. Their 95% intervals are "
        "Wilson intervals for a variance estimated from each person's influence on the score and doubled for the "
        "overlap of training sets; differences between methods are paired."
    )
    baselines = ["the same classifier on all features"]
    if "confounds-only" in summary["methods"]:
        baselines.append(f"logistic regression on the confounds alone ({', '.join(summary['confounds'])})")
    if "tangent-logistic" in summary["methods"]:
        baselines.append(f"logistic regression on tangent connectivity {cite('tangent')}")
    yield f"On the same splits, the result was compared with {listed(baselines)}."
    if "stability" in summary["methods"][summary["headline"]]:
        yield f"The stability of the selection across splits is the index of Nogueira et al. {cite('stability')}."
    if test := summary.get("permutation"):
        within = " within sites" * any(results.table("people").filter(["site"]).nunique() > 1)
        stopped = f", stopping early by a sequential rule {cite('stopping')}" if test.get("stopped_early") else ""
        yield (
            f"The whole procedure was tested against {count(test['count'], 'permutation')} of the labels{within}, "
            f"comparing the {display_name(test['score'])} over {count(test['splits'], 'split')}{stopped}."
        )


def _graphs(results: Results, cite: Citations) -> Sentences:
    if not results.has("graph.csv"):
        return
    settings, tested = results.study.graph, results.table("graph").groupby("graph")["people"].max()
    kind = "weighted by |r|"
    if settings.binary_threshold is not None:
        kind = f"binarised at |r| ≥ {settings.binary_threshold:g}"
    elif settings.binary_density is not None:
        kind = f"binarised at a density of {100 * settings.binary_density:g}%"
    whose = {
        "whole-brain": "the whole brain (n = {:,})",
        "selected": "the edges that one split selected, in the people whom it held out (n = {:,})",
    }
    graphs = " and for ".join(text.format(tested[name]) for name, text in whose.items() if name in tested)
    adjusted = ", adjusted for mean |r|" * settings.adjust_for_strength
    yield (
        f"Clustering, path length, efficiency {cite('efficiency')} and strength were computed on each person's graph, "
        f"{kind}, for {graphs}. Groups were compared by permutation t-tests{adjusted}, with Hedges' g, Holm's "
        "correction across metrics and control of the false discovery rate across regions."
    )


def _training_vertices(results: Results) -> Sentences:
    from engine.validation.lesion.cortices import training_budget

    border = results.summary["lesion"]["border_mm"] if results.summary["lesion"]["template"] else 0
    left_out = f", leaving out cortex within {border:g} mm of a lesion" * bool(border)
    yield (
        f"Training used at most {training_budget(results.study):,} vertices: the lesional ones, up to half that "
        f"number, and a random sample of the rest{left_out}."
    )


def _cluster_rule(results: Results) -> str:
    return f"A cluster was a connected patch of at least {results.summary['lesion']['least_area_mm2']:g} mm² above"


def _detection(results: Results) -> Sentences:
    if results.summary["lesion"]["template"]:
        yield (
            f"The whole cortex of both hemispheres was scored. {_cluster_rule(results)} a threshold, which three inner "
            "folds of the training people chose to find the most lesions with at most one false cluster a person. A "
            "lesion counted as found if a cluster overlapped its mask. Shares of people have exact 95% intervals."
        )
    resampled = "people" if results.by_person else "arbitrary parts of the table, which makes them too narrow"
    yield (
        "By vertex, sensitivity and specificity are at a score of 0.5, and intervals come from 1,000 bootstrap "
        f"resamples of {resampled}. On the same splits, the result was compared with the same classifier on all "
        "features."
    )
    if results.summary.get("split_by_vertex"):
        yield "A split by vertex is given for comparison only, as it puts neighbouring vertices on both sides."


def _application(results: Results, cite: Citations) -> Sentences:
    model = results.summary["model"]
    yield f"The model had been trained on {_sizes(model['groups'])} with NeuroSieve {model['version']}."
    yield from selection(results, cite)
    yield from classifier(results, cite)
    steps = {
        "harmonisation of sites": results.study.validation.harmonise,
        "removal of confounds": results.study.validation.remove_confounds != "no",
    }
    if results.kind == "lesion":
        lesion = results.summary["lesion"]
        normed = lesion["route"] in _FROM_FREESURFER or (lesion["template"] and results.study.lesion.z_score)
        steps = {"z-scores against its norms": bool(normed)}
    including = listed([step for step, ran in steps.items() if ran])
    yield f"Its preprocessing{f', with {including},' * bool(including)} was used as trained; nothing was refitted."
    if results.kind != "lesion":
        yield "Probabilities were calibrated on the held-out scores of the model's own study."
    elif results.summary["lesion"]["template"]:
        threshold = decimal(results.summary["lesion"]["model"]["threshold"], 3)
        yield f"{_cluster_rule(results)} the model's threshold of {threshold}."
    if results.summary.get("methods"):
        yield "The predictions were scored against the known labels, with 95% intervals."


def _software(results: Results) -> Sentences:
    versions = results.run["versions"]
    libraries = ", ".join(f"{name} {versions[key]}" for key, name in _LIBRARIES.items() if key in versions)
    seed = f", with the random seed {results.study.seed}" * (not results.is_applied)
    yield f"The analysis ran in NeuroSieve {versions['neurosieve']} ({libraries}){seed}."
