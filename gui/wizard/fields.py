"""Controls made from the settings model, each of which shows and changes one key of the draft."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QWidget

from engine.core.errors import UserError
from engine.core.settings import Kind
from engine.core.study_file import changed, options
from engine.core.words import display_name
from gui.widgets import Label, column, plain_tooltip, row, set_role
from gui.widgets.choices import Choice, TickList
from gui.widgets.controls import button
from gui.widgets.paths import ask_file, ask_folder
from gui.wizard.draft import Draft, value_of

OPTIONS = options()
Columns = Callable[[], list[str]]
# What an empty choice of column means.
_COLUMN_KEYS = {
    "data.id": "Find it for me",
    "data.age": "Find it for me",
    "data.sex": "Find it for me",
    "data.motion": "None",
    "validation.site": "Find it for me",
    "validation.person": "None",
}
_LIKELY_CONFOUND = re.compile(r"(?<![a-z])(age|sex|gender|site|scanner|motion|mean_?fd|icv|etiv)(?![a-z])", re.I)
_ZERO_DIAGONAL = {None: "Not known", "unchanged": "Correlations: leave them unchanged", "fisher-z": "Fisher’s z"}
_WORDS = {
    ("validation.remove_confounds", "training"): "Yes, fitted on all training people",
    ("validation.remove_confounds", "controls"): "Yes, fitted on the second group",
    ("extraction.confounds", "motion"): "Six motion parameters",
    ("extraction.confounds", "full"): "24 motion, white matter and CSF",
    ("data.orientation", "auto"): "Find it for me",
    ("validation.scheme", "folds"): "Cross-validation in folds",
}


def applies(key: str, kind: Kind) -> bool:
    return kind in OPTIONS[key].json_schema_extra["kinds"]


def help_of(key: str) -> str:
    return OPTIONS[key].description.replace("`", "")


def words_for(key: str, value: str) -> str:
    return _WORDS.get((key, value), display_name(value))


class Field(QWidget):
    """A value that is not allowed stays in the control, with the reason under it, and is not put in the study."""

    def __init__(self, draft: Draft, key: str, control: QWidget, *beside: QWidget) -> None:
        super().__init__()
        self.draft, self.key, self.control = draft, key, control
        self.title: str = OPTIONS[key].title
        self.fault = Label("", "error", wrap=True)
        self.setLayout(column(row((control, 1), *beside, spacing=6), self.fault, spacing=2))
        self.fault.hide()
        self.setFocusProxy(control)
        control.setAccessibleName(self.title)
        control.setToolTip(plain_tooltip(help_of(key)))
        draft.changed.connect(self.refresh)

    def refresh(self) -> None:
        if not self.fault.text():
            self.show_value(value_of(self.draft.study, self.key))

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def commit(self) -> None:
        """Take in what is still being typed."""

    def set(self, value: Any) -> None:
        try:
            study = changed(self.draft.study, {self.key: value})
        except UserError as error:
            # The message starts with the key, which is the file's word and not the window's.
            reason = error.problems[0].message.removeprefix(f"“{self.key}”")
            self._show_fault(f"{self.title}{reason}" if reason[0] in " :" else reason.partition(": ")[2].capitalize())
        else:
            self._show_fault("")
            self.draft.replace(study)
            self.refresh()

    def _show_fault(self, text: str) -> None:
        self.fault.setText(text)
        self.fault.setVisible(bool(text))
        set_role(self.control, bool(text), "invalid")


def typed_number(text: str) -> int | float | str:
    """A number with either decimal mark, or else the text itself."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text.replace(",", ".").replace("−", "-"))
    return text


def number_text(value: object) -> str:
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)


class TextField(Field):
    def __init__(self, draft: Draft, key: str, *beside: QWidget) -> None:
        self.edit = QLineEdit(placeholderText="the usual number" if key == "selection.features" else "")
        super().__init__(draft, key, self.edit, *beside)
        self._shown = ""
        self.edit.editingFinished.connect(self.commit)

    def show_value(self, value: Any) -> None:
        if number_text(value) != self._shown or not self.edit.isModified():
            self._shown = number_text(value)
            self.edit.setText(self._shown)

    def commit(self) -> None:
        text = self.edit.text().strip()
        if text != self._shown or self.fault.text():
            self.edit.setModified(False)
            self.set(self.parse(text) if text else None)

    def parse(self, text: str) -> Any:
        annotation = OPTIONS[self.key].annotation
        if annotation in (str, str | None):
            return text
        # A count has no decimal mark, so a comma in it groups thousands.
        return typed_number(text.replace(",", "") if annotation is int or self.key == "selection.features" else text)


class PlaceField(TextField):
    """The atlas or the template: one that is built in, or the user's own."""

    def __init__(self, draft: Draft, key: str, built_in: dict[str, str]) -> None:
        self._built_in = built_in
        self.known = Choice("Built in")
        self.known.setPlaceholderText("Built in")
        own = button("File…" if key == "data.atlas" else "Folder…", self._ask)
        super().__init__(draft, key, self.known, own)
        self.known.chosen.connect(self.set)

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        self.known.offer(self._built_in, value if value in self._built_in else None)

    def parse(self, text: str) -> str:
        return text.lower() if text.lower() in self._built_in else str(Path(text.strip('"')).absolute())

    def _ask(self) -> None:
        types = "Atlases (*.csv *.tsv *.txt *.xlsx *.nii *.nii.gz);;All files (*)"
        if path := ask_file(self, "Atlas", types) if self.key == "data.atlas" else ask_folder(self, self.title):
            self.set(str(path))


class SwitchField(Field):
    def __init__(self, draft: Draft, key: str) -> None:
        self.box = QCheckBox(OPTIONS[key].title)
        super().__init__(draft, key, self.box)
        self.box.clicked.connect(self.set)

    def show_value(self, value: bool) -> None:
        self.box.setChecked(value)


class ChoiceField(Field):
    def __init__(self, draft: Draft, key: str, texts: Callable[[], dict[Any, str]]) -> None:
        self.choice, self._texts = Choice(), texts
        super().__init__(draft, key, self.choice)
        self.choice.chosen.connect(self.set)

    def show_value(self, value: Any) -> None:
        self.choice.offer(self._texts(), value)


class ColumnsField(Field):
    def __init__(self, draft: Draft, key: str, columns: Columns) -> None:
        self.list, self._columns = TickList(), columns
        super().__init__(draft, key, self.list)
        self.list.setFixedHeight(122)
        self.list.changed.connect(self.set)

    def show_value(self, value: list[str]) -> None:
        study = self.draft.study
        columns = (name for name in self._columns() if name not in (study.outcome.column, study.data.id))
        likeliest_first = sorted(columns, key=lambda name: not _LIKELY_CONFOUND.search(name))
        self.list.offer({name: name for name in likeliest_first}, value)


def make_field(draft: Draft, key: str, columns: Columns) -> Field:
    annotation = OPTIONS[key].annotation
    field: Field
    if key in _COLUMN_KEYS:
        field = ChoiceField(draft, key, lambda: {None: _COLUMN_KEYS[key]} | {name: name for name in columns()})
    elif key == "data.atlas":
        known = {"power264": "Power 264", "dosenbach160": "Dosenbach 160", "seitzman300": "Seitzman 300"}
        field = PlaceField(draft, key, known)
    elif key == "data.template":
        field = PlaceField(draft, key, {"fsaverage5": "fsaverage5"})
    elif annotation is bool:
        field = SwitchField(draft, key)
    elif key == "data.zero_diagonal":
        field = ChoiceField(draft, key, lambda: _ZERO_DIAGONAL)
    elif get_origin(annotation) is Literal:
        field = ChoiceField(draft, key, lambda: {value: words_for(key, value) for value in get_args(annotation)})
    elif annotation == list[str]:
        field = ColumnsField(draft, key, columns)
    else:
        field = TextField(draft, key)
    field.refresh()
    return field


class Form(QGridLayout):
    """Rows of a name, a control and its help."""

    def __init__(self, control_width: int = 250) -> None:
        super().__init__()
        self._control_width = control_width
        self.setContentsMargins(0, 0, 0, 0)
        self.setHorizontalSpacing(14)
        self.setVerticalSpacing(8)
        self.setColumnMinimumWidth(0, 170)
        self.setColumnStretch(2, 1)

    def add(self, title: str, control: QWidget, help_: str = "", wide: bool = False) -> None:
        """A ``wide`` control takes the whole row, with its help beneath."""
        place, name, note = self.rowCount(), Label(title), Label(help_, "muted", wrap=True)
        name.setMinimumHeight(28)
        self.addWidget(name, place, 0, Qt.AlignmentFlag.AlignTop)
        if wide:
            self.addLayout(column(control, *([note] if help_ else []), spacing=3), place, 1, 1, 2)
        else:
            control.setFixedWidth(self._control_width)
            self.addWidget(control, place, 1)
            self.addWidget(note, place, 2)

    def add_fields(self, fields: Iterable[Field]) -> "Form":
        for field in fields:
            self.add("" if isinstance(field, SwitchField) else field.title, field, help_of(field.key))
        return self
