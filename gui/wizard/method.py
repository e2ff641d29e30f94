"""Step 4: a ready-made method, what to compare it with, and everything else folded away."""

from functools import partial
from typing import Any, get_args

from PySide6.QtWidgets import QCheckBox, QGridLayout

from engine.core.presets import PRESETS, Preset, with_preset
from engine.core.settings import NetworkScheme, Selector, Study
from engine.core.words import display_name
from gui.widgets import Card, Label, clear, column, row, scrolled
from gui.widgets.choices import Choice, Fold
from gui.widgets.layouts import Item, add
from gui.widgets.tiles import Tile
from gui.wizard.draft import Draft, value_of
from gui.wizard.fields import OPTIONS, Form, applies
from gui.wizard.page import Page
from gui.wizard.reading import Reader

_SECTIONS = {
    "connectivity": "Connectivity",
    "lesion": "Lesions",
    "selection": "Selection",
    "classifier": "Classifier",
    "validation": "Validation",
    "graph": "Graph metrics",
}
_CHECKS = (
    *("validation.scheme", "validation.confounds", "validation.remove_confounds", "validation.harmonise"),
    *("validation.tangent_baseline", "validation.permutations", "validation.split_by_vertex"),
)
_SHOWN_ELSEWHERE = (
    "selection.methods",
    "classifier.comparators",
    "validation.site",
    "validation.person",
    "lesion.flair",
)
_SEQUENTIAL = ("mrmr-forward", "mrmr-backward")


def preset_of(study: Study) -> Preset | None:
    """The preset whose settings the study has, if any."""
    return next(
        (each for each in PRESETS[study.kind] if with_preset(study, each).model_dump() == study.model_dump()), None
    )


def selectors_for(kind: str) -> list[str]:
    every = list(get_args(Selector))
    if kind == "lesion":
        return [*_SEQUENTIAL, "mrmr-mid", "mrmr-miq"]
    # A sequential search ranks every feature against every other, which tens of thousands of edges rule out.
    return [name for name in every if name not in _SEQUENTIAL] if kind == "connectivity" else every


class MethodPage(Page):
    name = "Method"
    heading = "How thorough should it be?"

    def __init__(self, draft: Draft, reader: Reader) -> None:
        super().__init__(draft, reader)
        self._body = column(spacing=10, margins=(0, 0, 4, 0))
        self.setLayout(column(scrolled(self._body)))
        self._kind = ""
        draft.changed.connect(self._follow)

    def enter(self) -> None:
        if self._kind != self.draft.study.kind:
            self._build()
        self._follow()

    def _build(self) -> None:
        self._kind = kind = self.draft.study.kind
        clear(self._body)
        self.fields = {}
        self.presets = {each.name: Tile(each.name, each.description, checkable=True) for each in PRESETS[kind]}
        for preset in PRESETS[kind]:
            self.presets[preset.name].clicked.connect(partial(self._use, preset))
        self.caution, self._custom = Label("", "warning", wrap=True), Label("", "muted", wrap=True)

        self.headline = Choice("Selection method")
        self.headline.chosen.connect(self._lead_with)
        main = Form()
        main.add("Selection method", self.headline, "It picks the features, and the summary speaks of it.")
        main.add_fields(self.make_fields(["selection.features"]))
        self.boxes: dict[str, QCheckBox] = {}
        ticks: list[Item] = [Label("Compare it with", "strong"), self._ticks("selection.methods", selectors_for(kind))]
        if applies("classifier.comparators", kind):
            networks = self._ticks("classifier.comparators", list(get_args(NetworkScheme)))
            ticks += [Label("And with neural networks, on all features", "strong"), networks]
        baseline = "All methods are tested on the same held-out data, beside a baseline that uses every feature."
        methods = Card("Methods", main, 2, *ticks, note=baseline)
        checks = Card("Validation and baselines", Form().add_fields(self.make_fields(_CHECKS)))

        rest = column(spacing=10)
        for section, title in _SECTIONS.items():
            keys = [key for key in OPTIONS if key.startswith(f"{section}.") and key not in _SHOWN_ELSEWHERE]
            keys += ["seed"] if section == "validation" else []
            if fields := self.make_fields(key for key in keys if key not in self.fields):
                add(rest, Card(title, Form().add_fields(fields)))
        self.more = Fold("All other settings", rest)
        tiles = row(*self.presets.values(), spacing=10)
        add(self._body, tiles, self.caution, self._custom, methods, checks, self.more, None)

    def _ticks(self, key: str, names: list[str]) -> QGridLayout:
        grid = QGridLayout()
        names += [name for name in value_of(self.draft.study, key) if name not in names]
        for place, name in enumerate(names):
            self.boxes[name] = QCheckBox(display_name(name))
            self.boxes[name].clicked.connect(partial(self._tick, key, name))
            grid.addWidget(self.boxes[name], *divmod(place, 4))
        for place in range(4):
            grid.setColumnStretch(place, 1)
        return grid

    def _follow(self) -> None:
        study = self.draft.study
        if study.kind != self._kind:
            return
        preset, methods = preset_of(study), study.selection.methods
        for name, tile in self.presets.items():
            tile.setChecked(preset is not None and name == preset.name)
        # A caution holds for as long as the setting that it is about.
        cautions = [each.caution for each in PRESETS[study.kind] if each is preset or _keeps_optimism(study, each)]
        self.caution.setText(" ".join(cautions).strip())
        self.caution.setVisible(bool(self.caution.text()))
        self._custom.setText("These are your own settings. Pick one of the above to go back to it.")
        self._custom.setVisible(preset is None)
        self.headline.offer({name: display_name(name) for name in selectors_for(study.kind)}, methods[0])
        for name, box in self.boxes.items():
            box.setChecked(name in methods or name in study.classifier.comparators)
            box.setEnabled(name != methods[0])

    def _use(self, preset: Preset) -> None:
        self.draft.replace(with_preset(self.draft.study, preset))
        self._follow()

    def _lead_with(self, name: str) -> None:
        first, *others = self.draft.study.selection.methods
        methods = [name, *(first if other == name else other for other in others)]
        self.draft.change({"selection.methods": methods})

    def _tick(self, key: str, name: str, *_: Any) -> None:
        now = value_of(self.draft.study, key)
        order = [other for other in self.boxes if other in now or other == name]
        lead = now[:1] if key == "selection.methods" else []
        self.draft.change(
            {key: lead + [other for other in order if other not in lead and self.boxes[other].isChecked()]}
        )


def _keeps_optimism(study: Study, preset: Preset) -> bool:
    return study.validation.split_by_vertex and "validation.split_by_vertex" in preset.changes
