"""Graph metrics: the group tests, everyone's values, and the tests by region."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from engine.graph.names import METRIC_LABELS
from engine.results.folder import Results
from gui.plots.frame import PlotFrame
from gui.plots.groups import precise
from gui.viewers.controls import PAGE_MARGINS, Picker, split
from gui.viewers.figures.graph import GRAPHS, bare_p, graph_by_group, graph_by_node, graph_effects, node_metric, rows_of
from gui.viewers.regions import regions_of
from gui.viewers.shared import Shared
from gui.viewers.table_card import TableCard
from gui.widgets import Column, column, row, scrolled


class GraphPage(QWidget):
    def __init__(self, results: Results, shared: Shared) -> None:
        super().__init__()
        self._results = results
        self._region: int | None = None
        graphs = [(GRAPHS[name], name) for name in results.table("graph")["graph"].unique()]
        self.graph = Picker("Graph", graphs, lambda _: self._show_graph())
        self.shown_metric = Picker("Metric", [], lambda _: self._show_metric())
        self.shown_metric.setMinimumWidth(230)
        self.effects = PlotFrame(lambda: graph_effects(results, self.graph.value, self.shown_metric.value), (440, 280))
        self.groups = PlotFrame(lambda: graph_by_group(results, self.graph.value, self.shown_metric.value))
        self.nodes = PlotFrame(
            lambda: graph_by_node(results, self.graph.value, self.shown_metric.value, self._region), (440, 310)
        )
        self.node_tests, self.tests = TableCard("Tests by region"), TableCard("Tests of the whole graph")
        self.tests.setMinimumHeight(250)
        self.tests.table.horizontalHeader().setStretchLastSection(False)
        upper = split(Qt.Orientation.Horizontal, (self.effects, 16), (self.groups, 10))
        lower = split(Qt.Orientation.Horizontal, (self.nodes, 16), (self.node_tests, 10))
        controls = row(self.graph.labelled(), self.shown_metric.labelled(), None, spacing=12)
        self.setLayout(column(scrolled(column(controls, (upper, 1), (lower, 1), self.tests, margins=PAGE_MARGINS))))
        self._show_graph()
        self.effects.clicked.connect(self._pick_metric)
        self.tests.table.picked.connect(self.shown_metric.setCurrentIndex)
        self.nodes.clicked.connect(self._pick_region)
        self.node_tests.table.picked.connect(lambda at: self._pick_region(self.node_tests.table.frame["region"][at]))

    def _show_graph(self) -> None:
        tests, metric = rows_of(self._results, "graph", self.graph.value), self.shown_metric.value
        first, second = self._results.groups
        self.shown_metric.offer((METRIC_LABELS[name], name) for name in tests["metric"])
        self.shown_metric.show_value(metric or "global_efficiency")
        columns: dict[str, Column | str] = {
            "metric": Column("Metric", text=METRIC_LABELS.__getitem__),
            "mean_first": Column(f"Mean in {first}", text=precise),
            "mean_second": Column(f"Mean in {second}", text=precise),
            "effect_size": "Hedges’ g",
            "effect_low": "95% from",
            "effect_high": "to",
            "p": Column("p", text=bare_p),
            "p_corrected": Column("Corrected p", text=bare_p, help="By Holm’s rule."),
            "people": "People",
        }
        self.tests.table.set_frame(tests, columns)
        self._show_metric()

    def _show_metric(self) -> None:
        regions, table = (
            regions_of(self._results),
            node_metric(self._results, self.graph.value, self.shown_metric.value),
        )
        table = table.assign(name=[regions.names[number - 1] for number in table["region"]])
        columns: dict[str, Column | str] = {
            "name": "Region",
            "effect_size": Column("Effect size", help="Hedges’ g."),
            "p": Column("p", text=bare_p),
            "p_corrected": Column("Corrected p", text=bare_p, help="For the false discovery rate among the regions."),
        }
        # In a large cohort many regions share the smallest p that the permutations can give.
        order = np.lexsort((-table["effect_size"].abs(), table["p"]))
        self.node_tests.table.set_frame(table.iloc[order].reset_index(drop=True), columns)
        self.node_tests.title.setText(f"{METRIC_LABELS[table['metric'][0]].split(' (')[0]}: tests by region")
        self.tests.table.select(self.shown_metric.currentIndex())
        self.effects.refresh()
        self.groups.refresh()
        self._pick_region(self._region)

    def _pick_metric(self, metric: str | None) -> None:
        if metric is not None:
            self.shown_metric.choose(metric)

    def _pick_region(self, region: int | None) -> None:
        self._region, rows = region, np.flatnonzero(self.node_tests.table.frame["region"] == region)
        self.node_tests.table.select(int(rows[0]) if len(rows) else None)
        self.nodes.refresh()
