"""Adding a run to a static site, and taking one down. `pages` then lists what is there."""

import json
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmaker.errors import BadInput
from benchmaker.evidence import snapshot
from benchmaker.report import files, privacy
from benchmaker.report.choices import kept_in
from benchmaker.report.execute import execute
from benchmaker.saving import write
from benchmaker.site import entries, pages
from benchmaker.site.entries import Entry, Saved, digest
from benchmaker.studies.study import study_in

# The executed notebook is not among them: its parameters are local paths.
_PUBLISHED = ("report.html", *pages.DATA)


class Published(NamedTuple):
    folder: Path
    notes: list[str]  # what whoever publishes it should know


def publish(
    run: Path,
    site: Path,
    notebook: Path | None = None,
    *,
    transcripts: bool,
    name: str | None = None,
) -> Published:
    """Make the run's report again from what may be shown, and add it or replace its entry."""
    files.refuse_to_replace(site / "index.html", pages.MARK)
    if (study := study_in(run)).entry_keys is None:
        raise BadInput(f"{run} is {study.called}, which a site does not list.")
    listed, name = entries.listed_on(site), name or kept_in(run).get("name")
    settings: dict[str, Any] = files.settings_of(run) | {"name": name}
    if "baseline" in settings:
        settings["baseline"] = privacy.public_name(settings["baseline"])
    given = {key: value for key, value in settings.items() if key in study.settings}
    given |= study.showing(run.resolve()) | {"public": True, "transcripts": transcripts}
    given["command"] = files.last_summary(run).get("about", {}).get("command")
    with TemporaryDirectory() as scratch:
        draft = Saved(Path(scratch))
        execute(study.notebook, given | {"out": scratch}, draft.folder, notebook)
        if files.read_summary(draft.folder) and not draft.summary:
            raise BadInput(f"{run} is {study.called} that is not finished; run it again to resume.")
        if not draft.about.get("public"):
            fix = f"start from a copy of {study.notebook.name}"
            raise BadInput(f"{notebook} ignores `public`; {fix}.")
        same = [each for each in listed if draft.is_listed_as(each)]
        title = draft.about["name"] if name else entries.history_for(draft, listed, same)
        home = entries.home_for(title, site, listed)
        files.refuse_to_replace(home / "index.html", pages.MARK)
        others = [each.entry for each in listed if each.folder.parent == home and each not in same]
        entry = entries.entry_of(draft, title)
        entry |= _id_and_dates(entry, run, [each.entry for each in same], others)
        folder = home / entry["id"]
        folder.mkdir(parents=True, exist_ok=True)
        for file in _PUBLISHED:
            if (draft.folder / file).is_file():
                write(folder / file, (draft.folder / file).read_bytes())
            else:
                (folder / file).unlink(missing_ok=True)
    write(folder / "entry.json", json.dumps(entry, indent=1))
    moved = [each.folder for each in same if each.folder != folder]
    for old in moved:
        pages.take_down(old, (*_PUBLISHED, "entry.json"))

    notes = [draft.about["shows"]]
    if draft.about["shows_texts"]:
        notes[0] += " Publish again with --no-transcripts to leave them all out."
    if transcripts and study.kind == "ablation":
        notes.append("It shows the whole text that was ablated; --no-transcripts leaves that out.")
    notes += [f"The same run was listed as {old}, which is now taken down." for old in moved]
    if title != (draft.about.get("name") or title) and not others:
        notes.append(f"Other results have its name, so it is listed as {title}; see --name.")
    if (lead := entries.leading([entry, *others])) is not entry:
        notes.append(f"The index and the badge stay with the {lead['kind']} {lead['id']}.")
    return Published(folder, notes)


def remove(what: str, site: Path) -> list[Path]:
    """Take down a benchmark or a run, named by its place on the site or by the run's own folder."""
    files.refuse_to_replace(site / "index.html", pages.MARK)
    listed, places = entries.listed_on(site), {Path(what).resolve(), (site / what).resolve()}
    found = [
        each
        for each in listed
        if what in (each.entry["name"], each.entry["id"])
        or places & {each.folder.resolve(), each.folder.parent.resolve()}
    ]
    if not found and (run := Saved(Path(what))).summary:
        found = [each for each in listed if run.is_listed_as(each)]
    # The last run of a benchmark may have been deleted by hand, leaving its page and badge.
    left = [page.parent for page in pages.histories_on(site) if page.parent.resolve() in places]
    if not (found or left):
        names = ", ".join(f"{each.folder.parent.name}/{each.folder.name}" for each in listed[:20])
        raise BadInput(f"{site} lists no `{what}`; it has {names or 'no runs'}.")
    for each in found:
        pages.take_down(each.folder, (*_PUBLISHED, "entry.json"))
    return [each.folder for each in found] or left


def _id_and_dates(entry: Entry, run: Path, same: list[Entry], others: list[Entry]) -> Entry:
    """A run keeps its id, so that links to it hold. One whose change was undone leads again."""
    now, earlier = datetime.now(UTC).isoformat(), same[0] if same else {}
    found = {
        "id": earlier.get("id") or digest(f"{entry['started']} {entry['content']}"),
        "added": earlier.get("added") or now,
        "restored": earlier.get("restored"),
    }
    if not entry["started"]:
        return found | _imported_dates(entry, run, earlier, others)
    found["date"] = entry["started"]
    if benchmark := snapshot.benchmark_of(run):
        found["places"] = digest(benchmark.as_uri())
        lead = entries.leading([entry | found, *others])
        edited = lead.get("places") == found["places"] and _version(lead) != _version(entry)
        if edited and snapshot.is_current(run, benchmark):
            found["restored"] = now
    return found


def _imported_dates(entry: Entry, run: Path, earlier: Entry, others: list[Entry]) -> Entry:
    """The source's date. A later copy of the same results keeps the first."""
    saved = (run / "trials.csv" if (run / "trials.csv").is_file() else run).stat().st_mtime
    date: str = entry["date"] or datetime.fromtimestamp(saved, UTC).isoformat()
    first: str = earlier.get("date", date)
    found = {"date": min(date, first, key=datetime.fromisoformat)}
    if earlier and others:
        lead = entries.leading(others)
        overwritten = lead.get("places") in (entry["places"], None)
        if overwritten and entries.when(earlier) < entries.when(lead) < entries.when(
            {"date": date}
        ):
            found["restored"] = date
    return found


def _version(entry: Entry) -> object:
    return entry["identity"], {row["skill"] for row in entry["comparisons"]}
