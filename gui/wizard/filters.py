"""“Keep only”: filters on the columns of a table, for a study and for applying a model."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.core.settings import Value
from gui.widgets import button, clear, column, row
from gui.widgets.choices import Choice, TickList
from gui.wizard.group_editors import offer_values
from gui.wizard.roster import Roster


class FilterEditor(QWidget):
    """Keeps only the people who have one of the ticked values."""

    edited = Signal()
    removed = Signal(object)

    def __init__(self, columns: Sequence[str], name: str | None) -> None:
        super().__init__()
        self.column, self.values = Choice("Column to filter by"), TickList("Values to keep")
        self.column.setPlaceholderText("Column")
        self.column.offer({each: each for each in columns}, name)
        self.column.setMinimumWidth(80)
        self.values.setFixedHeight(104)
        self.setLayout(column(row((self.column, 1), button("Remove", self._remove, "link")), self.values, spacing=4))
        self.column.chosen.connect(self._restart)
        self.values.changed.connect(self.edited)

    def _restart(self) -> None:
        self.values.offer({}, [])
        self.edited.emit()

    def _remove(self) -> None:
        self.removed.emit(self)


class Filters(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.editors: list[FilterEditor] = []
        self._roster, self._list = Roster.nobody(), column()
        self.add = button("Add a filter", self._add)
        self.setLayout(column(self._list, row(self.add, None), None))
        self.edited.connect(self._count)

    @property
    def keep(self) -> dict[str, list[Value]]:
        """As ``data.keep`` has it."""
        keep: dict[str, list[Value]] = {}
        for each in self.editors:
            if each.column.value and each.values.ticked:
                keep.setdefault(each.column.value, []).extend(each.values.ticked)
        return keep

    def use(self, roster: Roster, keep: Mapping[str, Sequence[Value]] | None = None) -> None:
        """Count among these people. The filters stay as they are, unless ``keep`` gives others."""
        self._roster = roster
        self.add.setEnabled(bool(roster.columns))
        if keep is not None:
            clear(self._list)
            self.editors = []
            for name, values in keep.items():
                offer_values(self._new(name).values, roster.values(name, roster.kept(keep, name)), values)
        self._count()

    def _count(self) -> None:
        roster, keep = self._roster, self.keep
        for each in self.editors:
            if (name := each.column.value) is not None:
                offer_values(each.values, roster.values(name, roster.kept(keep, name)), each.values.ticked)

    def _add(self) -> None:
        self._new(None).column.setFocus()

    def _new(self, name: str | None) -> FilterEditor:
        editor = FilterEditor(self._roster.columns, name)
        editor.edited.connect(self.edited)
        editor.removed.connect(self._remove)
        self.editors.append(editor)
        self._list.addWidget(editor)
        return editor

    def _remove(self, editor: FilterEditor) -> None:
        self.editors.remove(editor)
        editor.hide()
        editor.deleteLater()
        self.edited.emit()
