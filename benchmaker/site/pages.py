"""All that a site says about its runs: pages, Markdown summaries and badges."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup

from benchmaker import figures
from benchmaker.errors import BadInput
from benchmaker.report import files, layout, overview
from benchmaker.report.markdown import text
from benchmaker.saving import write
from benchmaker.site import entries
from benchmaker.site.entries import INTRODUCTION, SETTINGS, Saved
from benchmaker.site.history import FILE, Changes, History, Step, history_of, outcome
from benchmaker.studies.study import study_of

# A published run in brief: Markdown for a pull request, and a badge for a README.


def markdown(
    entry: dict[str, Any], notes: Sequence[str] = (), links: Mapping[str, str] | None = None
) -> str:
    """`notes` come first: what the site knows of the run beyond its own verdicts."""
    study, extent = study_of(entry["study"]), "simulated" if entry["simulated"] else entry["kind"]
    lines = [f"### {text(entry['name'])}{'' if extent == 'full run' else f' ({extent})'}", ""]
    lines += [line for note in notes for line in (f"**{text(note)}**", "")]
    # Two spaces end a line within a list's item.
    lines += ["- " + "  \n  ".join(map(text, said.split("\n"))) for said in study.told(entry)]
    if entry["caveats"]:
        lines += ["", "> **Read this first**", *(f"> - {text(each)}" for each in entry["caveats"])]
    lines += ["", *study.table(entry)]
    if links:
        lines += ["", " · ".join(f"[{words}]({address})" for words, address in links.items())]
    return "\n".join(lines) + "\n"


def badge(entry: dict[str, Any], fall: str | None = None) -> str:
    lines = study_of(entry["study"]).badge(entry)
    if fall:
        lines.append(("since the version before", fall, figures.tone(fall) or "warn"))
    return layout.template("site/badge").render(lines=lines, colours=figures.COLOURS)


MARK = '<meta name="generator" content="Benchmaker site">'
DATA = ("trials.csv", "judgments.csv", "triggers.csv", "summary.json")
_LINKS = re.compile(rb"(<main\b[^>]*>)(?:<!--site-->.*?<!--/site-->)?", re.DOTALL)


def address(site: Path, url: str | None) -> str:
    """Where the site is served, as given now or before. Empty where that is unknown."""
    kept = files.read_json(site / SETTINGS).get("url", "")
    if url and not re.fullmatch(r"https?://[^\s/@?#]+(/[^?#]*)?", url):
        raise BadInput("--url is the site's address, such as https://example.com/reports.")
    given = str(kept if url is None else url).removesuffix("index.html").rstrip("/")
    return quote(given, safe=":/%")


def badge_snippet(home: Path, url: str) -> str:
    place = f"{url}/{home.name}" if url else quote(home.as_posix())
    return f"[![Benchmark result]({place}/badge.svg)]({place}/index.html)"


def write_all(site: Path, url: str) -> None:
    """So removing a run's folder unlists it."""
    files.refuse_to_replace(site / "index.html", MARK)
    homes: dict[Path, list[Saved]] = {}
    for each in entries.listed_on(site):
        homes.setdefault(each.folder.parent, []).append(each)
    for page in histories_on(site):
        if page.parent not in homes:
            take_down(page.parent, ("index.html", FILE))
    histories = {home.name: _write_history(home, runs, url) for home, runs in homes.items()}
    rows = [row for slug, history in histories.items() for row in _overview(slug, history)]
    index = layout.template("site/index").render(
        histories=histories,
        overview=rows and overview.table(rows),
        mark=MARK,
        **_introduction(site),
    )
    write(site / "index.html", index)
    (site / ".nojekyll").touch()
    if url:
        write(site / SETTINGS, json.dumps({"format": files.FORMAT, "url": url}))
    else:
        (site / SETTINGS).unlink(missing_ok=True)


def take_down(folder: Path, names: tuple[str, ...]) -> None:
    """Only our own files go; a folder that holds the user's too stays."""
    for name in ("summary.md", "badge.svg", *names):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def histories_on(site: Path) -> list[Path]:
    """Another site of ours may lie inside this one; its index has no badge."""
    signs = MARK.encode(), b'<img src="badge.svg"'
    pages = site.glob("*/index.html")
    return [page for page in pages if all(map(page.read_bytes().__contains__, signs))]


def _overview(slug: str, history: History) -> Iterator[dict[str, Any]]:
    lead, claim = history.lead, history.claim
    if not lead.study.has_uplift:
        return
    summary = lead.summary or lead.entry  # which has less, but is there if the data was removed
    link = f"{slug}/{lead.folder.name}/report.html"
    steps = history.steps_of(lead)
    fell = {
        (one.row["model"], one.row["arm"]) for one in steps if one.change and one.change.regressed
    }
    for row in overview.rows_of(lead.entry["name"], link, summary, lead.entry["kind"]):
        if (row["model"], row["arm"].removesuffix(" (judged)")) in fell:
            row["reason"] += " It has fallen behind an earlier run."
            if row["decision"] not in ("drop", "not needed"):
                row["decision"] = "fix"
        if claim and claim.tone:
            row["reason"] += f" {claim.text}"
        yield row


def _write_history(home: Path, runs: list[Saved], url: str) -> History:
    found = Changes(home)
    history = history_of(runs, found)
    found.save()
    for run in history.runs:
        _write_summaries(run.folder, run, history, url)
        _link_report(run, history)
    _write_summaries(home, history.lead, history, url)
    page = layout.template("site/history").render(history=history, scale=_scale, mark=MARK)
    write(home / "index.html", page)
    return history


def _write_summaries(folder: Path, run: Saved, history: History, url: str) -> None:
    home, regressions = run.folder.parent, history.regressions(run)
    report = f"{run.folder.name}/report.html"
    if url:
        report, back = f"{url}/{home.name}/{report}", f"{url}/{home.name}/index.html"
    elif folder == home:
        back = "index.html"
    else:
        report, back = "report.html", "../index.html"
    claim = outcome(run)
    notes = [claim.text, *regressions] if claim and claim.tone else regressions
    links = {"Full report": report, "History": back}
    write(folder / "summary.md", markdown(run.entry, notes, links))
    write(folder / "badge.svg", badge(run.entry, history.fall_of(run)))


def _link_report(run: Saved, history: History) -> None:
    """One marked block at the top of the page. The rest stays as it was published."""
    if not (path := run.folder / "report.html").is_file():
        return
    data = [name for name in DATA if (run.folder / name).is_file()]
    links = layout.template("site/links").render(run=run, history=history, data=data)
    block = f"<!--site-->{links}<!--/site-->".encode()
    page = path.read_bytes()
    if (linked := _LINKS.sub(lambda found: found[1] + block, page, count=1)) != page:
        write(path, linked)


def _introduction(site: Path) -> dict[str, Any]:
    """A heading on its first line titles the index."""
    if not (path := site / INTRODUCTION).is_file():
        return {}
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8; save it so, and publish again.") from None
    markdown, seen = MarkdownIt("js-default"), dict[str, Any]()  # which leaves HTML as text
    tokens, title = markdown.parse(text, seen), None
    if tokens and tokens[0].tag == "h1":
        title = "".join(part.content for part in tokens[1].children or ())
        tokens = tokens[3:]
    html = markdown.renderer.render(tokens, markdown.options, seen)
    return {"title": title, "introduction": Markup(html)}


def _scale(steps: list[Step]) -> tuple[float, float]:
    """Where the axis that an arm's intervals share starts, and its length. Zero is on it."""
    names = ("low", "high", "fixed_low", "fixed_high", "uplift")
    ends = [0, *(step.row.get(name) or 0 for step in steps for name in names)]
    return min(ends) - 0.05, max(ends) - min(ends) + 0.1
