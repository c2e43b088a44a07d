"""The explorer's controls, and what each of them redraws."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import ipywidgets
import numpy as np
import pandas as pd

from benchmaker import figures, report
from benchmaker.analysis import Result
from benchmaker.errors import BadInput
from benchmaker.report.explorer import selection
from benchmaker.report.explorer.selection import CELL, FILTERS, Choice
from benchmaker.report.layout import as_text, template
from benchmaker.resources import TEMPLATES
from benchmaker.words import counted, printable, shortened

MAX_ROWS = 300
_WIDEST = 44  # characters in a column
Columns = Mapping[str, tuple[str, str]]  # for each heading, a column and its kind of figure


class TaskList:
    """A list box in a font of even width. Its rows are plain text, whatever a name holds."""

    def __init__(self, columns: Columns, opened: Callable[[], None]) -> None:
        self._columns, self._opened = columns, opened
        self._rows, self._filling = pd.DataFrame(), False
        self._head, self._rest = ipywidgets.HTML(), ipywidgets.Label()
        self.box = ipywidgets.Select(layout={"width": "auto"})
        self.box.observe(self._clicked, "index")
        self.widget = ipywidgets.VBox([self._head, self.box, self._rest]).add_class("bm-task-list")

    @property
    def row(self) -> Any:
        """The one that is open, if the list has any."""
        return None if self.box.index is None else self._rows.iloc[self.box.index]

    def show(self, rows: pd.DataFrame) -> None:
        """The open row stays open if it is still there; otherwise the first is opened."""
        before, self._rows = self.row, rows.head(MAX_ROWS)
        head, *lines = _aligned(self._rows, self._columns)
        place = 0 if lines else None
        if before is not None:
            same = (self._rows[CELL] == before[CELL]).all(axis=1).to_numpy()
            place = int(same.argmax()) if same.any() else place
        self._filling = True
        with self.box.hold_sync():
            self.box.options = [(line, number) for number, line in enumerate(lines)]
            self.box.index, self.box.rows = place, min(max(len(lines), 2), 10)
        self._filling = False
        self._head.value = f"<pre>{escape(head)}</pre>"
        self._rest.value = f"The first {MAX_ROWS} of {len(rows):,} are listed; narrow them down."
        self._rest.layout.display = None if len(rows) > MAX_ROWS else "none"
        self.widget.layout.display = None if lines else "none"
        self._opened()

    def _clicked(self, _: Any) -> None:
        if not self._filling:
            self._opened()


def _aligned(rows: pd.DataFrame, columns: Columns) -> list[str]:
    written = []
    for heading, (name, kind) in columns.items():
        write = figures.NUMBERS.get(kind, _name)
        values = rows.get(name, ())
        texts = [heading, *("–" if pd.isna(value) else write(value) for value in values)]
        written.append((texts, bool(kind)))
    return as_text(written)


def _name(value: object) -> str:
    return printable(shortened(str(value), _WIDEST))


_ORDERS: dict[str, dict[str, Any]] = {
    "largest difference": {"by": "uplift", "key": np.abs, "ascending": False},
    "lowest uplift": {"by": "uplift"},
    "highest uplift": {"by": "uplift", "ascending": False},
    "name": {"by": "task"},
}
_OF_CELLS = {
    "Baseline": ("baseline_mean", "score"),
    "With arm": ("mean", "score"),
    "Uplift": ("uplift", "points"),
    "Label": ("label", ""),
}
_OF_MOVED = {
    "Earlier": ("earlier_mean", "score"),
    "Now": ("later_mean", "score"),
    "Change": ("change", "points"),
    "State": ("state", ""),
}
_PART = "A category has no verdict of its own: among several, one stands out by luck."
_WHOLE = "The label and the search narrow the list below, and not these figures."


class Explorer:
    """Shows as widgets in Jupyter. `selection`, `trials` and `moved` follow its controls."""

    def __init__(
        self, result: Result, runs: Mapping[str, Result | None], read: Callable[[str], Result]
    ) -> None:
        """`runs` are offered as earlier ones, by name; `read` reads those that are None."""
        self.result, self._runs, self._read = result, dict(runs), read
        self._since: selection.Since | None = None
        self._open: tuple[str, str, str] | None = None
        self.controls = self._controls()
        self._texts = {
            name: ipywidgets.HTML() for name in ("findings", "answers", "change", "both")
        }
        names = self._names()
        self.tasks = TaskList(names | _OF_CELLS, self._show_answers)
        self.moved_tasks = TaskList(names | _OF_MOVED, self._show_both_runs)
        self.widget = self._laid_out()
        for name in (*Choice._fields, "order"):
            self.controls[name].observe(self._show, "value")
        self.controls["earlier"].observe(self._picked, "value")
        self.controls["path"].observe(self._typed, "value")
        self._show()

    @property
    def selection(self) -> pd.DataFrame:
        """The rows of `result.cells` that the controls leave, in the order shown."""
        cells = selection.narrowed(self.result.cells, self._choice)
        return cells.sort_values(kind="stable", **_ORDERS[self.controls["order"].value])  # type: ignore[no-any-return]

    @property
    def trials(self) -> pd.DataFrame:
        """The trials behind the selection, the baseline's included."""
        return selection.trials_behind(self.result, self.selection)

    @property
    def moved(self) -> pd.DataFrame | None:
        """The selected tasks whose score differs from the earlier run's, if one is picked."""
        return self._since.moved(self.selection) if self._since else None

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.widget._repr_mimebundle_(**options) | {"text/plain": repr(self)}

    def __repr__(self) -> str:
        changes = self._since.changes.arms.itertuples() if self._since else ()
        lines = [repr(self.result), *map(selection.sentence, changes)]
        return "\n".join([*lines, "To explore it, run this in Jupyter."])

    @property
    def _choice(self) -> Choice:
        chosen = {name: self.controls[name].value for name in Choice._fields}
        return Choice(**{name: value for name, value in chosen.items() if value})

    def _controls(self) -> dict[str, Any]:
        controls = {}
        for name in FILTERS:
            values = sorted(self.result.cells[name].dropna().unique())
            controls[name] = ipywidgets.Dropdown(
                description=name.title(), options=_options("all", values), disabled=not values
            )
        return controls | {
            "search": ipywidgets.Text(description="Task", placeholder="part of its name"),
            "order": ipywidgets.Dropdown(description="Order", options=list(_ORDERS)),
            "earlier": ipywidgets.Dropdown(
                description="Earlier run", options=_options("none", list(self._runs))
            ),
            "path": ipywidgets.Text(
                description="Or a path", placeholder="runs/v1, then Enter", continuous_update=False
            ),
        }

    def _names(self) -> dict[str, tuple[str, str]]:
        """The columns that tell one row from another."""
        cells = self.result.cells
        varied = [name for name in ("model", "arm", "metric") if cells[name].nunique() > 1]
        return {name.title(): (name, "") for name in ("task", *varied)}

    def _laid_out(self) -> Any:
        def row(*names: str) -> Any:
            controls = [self.controls[name] for name in names]
            return ipywidgets.HBox(controls, layout={"flex_flow": "row wrap"})

        texts = self._texts
        this_run = [texts["findings"], self.tasks.widget, texts["answers"]]
        against = [row("earlier", "path"), texts["change"], self.moved_tasks.widget]
        self.tabs = ipywidgets.Tab(
            [ipywidgets.VBox(this_run), ipywidgets.VBox([*against, texts["both"]])],
            titles=["This run", "Since an earlier run"],
        )
        css = (TEMPLATES / "report/explorer/explorer.css").read_text(encoding="utf-8")
        style = ipywidgets.HTML(f"{report.style().html}<style>{css}</style>")
        style.layout.display = "none"
        parts = [style, row(*Choice._fields, "order"), self.tabs]
        return ipywidgets.VBox(parts).add_class("bm-explorer")

    def _show(self, _: Any = None) -> None:
        choice, cells = self._choice, self.selection
        notes = [_PART] if choice.category is not None else []
        notes += [_WHOLE] if choice.label is not None or bool(choice.search.strip()) else []
        size = f"{len(cells):,} of {counted(len(self.result.cells), 'cell')}."
        self._texts["findings"].value = _words(
            selection.findings(self.result, choice),
            caveats=list(self.result.caveats),
            notes=[*notes, size + (" Click one to read its answers." if len(cells) else "")],
        )
        self.tasks.show(cells)
        self._show_change()

    def _show_answers(self) -> None:
        cell = self.tasks.row
        key = None if cell is None else (cell.model, cell.arm, cell.task)
        if key != self._open:
            html = _answers(selection.of_one_cell(self.result, cell), cell) if key else ""
            self._open, self._texts["answers"].value = key, html

    def _typed(self, _: Any) -> None:
        if path := self.controls["path"].value.strip():
            self._runs.setdefault(path, None)
            runs = self.controls["earlier"]
            runs.value = ""  # so that a path is read again when it is typed again
            runs.options = _options("none", list(self._runs))
            runs.value, self.controls["path"].value = path, ""

    def _picked(self, _: Any) -> None:
        self._since = None
        self._show_change()
        if not (name := self.controls["earlier"].value):
            return
        self._texts["change"].value = _words([], notes=[f"Reading {name}…"])
        try:
            before = self._runs[name] or self._read(name)
            self._since = selection.Since(before.trials, self.result.trials)
        except (BadInput, OSError) as error:  # from a click, it would only reach Jupyter's log
            self._texts["change"].value = _words([], caveats=[str(error)])
        else:
            self._show_change()

    def _show_change(self) -> None:
        if self._since is None or (moved := self.moved) is None:
            if not self.controls["earlier"].value:
                pick = "Pick a run of the same benchmark, to see what has changed since."
                self._texts["change"].value = _words([], notes=[pick])
            self.moved_tasks.show(self.result.cells.head(0))
            return
        arms = selection.narrowed(self._since.changes.arms, self._choice)
        size = f"Of the selected cells, {len(moved):,} moved."
        size += " A small move may be chance; `collapsed` is beyond it." if len(moved) else ""
        self._texts["change"].value = _words(
            [selection.sentence(row) for row in arms.itertuples()]
            or ["The earlier run lacks this model or arm."],
            caveats=self._since.caveats,
            notes=["Each sentence covers all the tasks that the runs share.", size],
        )
        self.moved_tasks.show(moved)

    def _show_both_runs(self) -> None:
        cell, html = self.moved_tasks.row, ""
        if self._since and cell is not None:
            html = _answers(self._since.then_and_now(cell), cell)
        self._texts["both"].value = html


def _options(first: str, names: list[str]) -> list[tuple[str, str]]:
    # The brackets keep it apart from a category that is called "all". None would show as a blank.
    return [(f"({first})", ""), *((printable(shortened(name, 200)), name) for name in names)]


def _answers(result: Result, cell: Any) -> str:
    return str(report.answers(result, cell.task, cell.model)._repr_html_())


def _words(sentences: list[str], **more: list[str]) -> str:
    return template("explorer/words").render(sentences=sentences, **more)
