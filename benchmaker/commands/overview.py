"""`benchmaker.api.overview`, with which `benchmaker run` ends where it ran several benchmarks."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from benchmaker.errors import BadInput
from benchmaker.options import PathLike, targets
from benchmaker.outcome import Outcome
from benchmaker.report import files
from benchmaker.saving import write
from benchmaker.studies.study import study_of

if TYPE_CHECKING:
    import pandas as pd


class Overview(Outcome):
    table: "pd.DataFrame"  # a row for each benchmark, model and arm
    page: Path


def overview(
    runs: PathLike | Sequence[PathLike], out: PathLike, *, failed: Mapping[str, str] | None = None
) -> Overview:
    """Keep, fix or drop, for the last report in each folder. Writes overview.html into `out`.

    `failed` names the benchmarks that gave no report, each with its reason.
    """
    from benchmaker.report import overview as tables
    from benchmaker.site.entries import Saved

    page = Path(out) / "overview.html"
    rows = [tables.without_result(name, None, why) for name, why in (failed or {}).items()]
    for folder in targets(runs, "run") if runs or not failed else ():
        if folder.is_file():  # as `runs/*` gives an earlier overview
            continue
        if not folder.is_dir():
            raise BadInput(f"{folder} does not exist; check the path.")
        summary, report = files.last_summary(folder), folder / "report.html"
        link = quote(os.path.relpath(report, out)) if report.is_file() else None
        if not (summary and study_of(summary["kind"]).has_uplift):
            rows.append(tables.without_result(folder.name, link, "It has no report of an uplift."))
        else:
            rows += tables.rows_of(folder.name, link, summary, Saved(folder).marks["kind"])
    files.refuse_to_replace(page, tables.MARK)
    page.parent.mkdir(parents=True, exist_ok=True)
    write(page, tables.page(rows))
    lines = [*tables.lines(rows), f"Overview: {page}"]
    return Overview(lines=lines, table=tables.frame(rows), page=page)


def has_overview(home: Path) -> bool:
    if not (page := home / "overview.html").is_file():
        return False
    from benchmaker.report.overview import MARK

    return MARK.encode() in page.read_bytes()


def runs_reported_in(home: Path) -> list[Path]:
    """Every real uplift run there, so that running a few does not shrink the overview."""
    found = []
    for ledger in sorted(home.glob("*/ledger.sqlite")):
        with suppress(BadInput):
            summary = files.last_summary(ledger.parent)
            if summary.get("kind") == "uplift" and not summary["simulated"]:
                found.append(ledger.parent)
    return found
