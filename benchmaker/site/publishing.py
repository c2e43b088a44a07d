"""Adding a run to a static site, and taking one down. `pages` then lists what is there."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmaker.analysis.steps import is_part_of
from benchmaker.errors import BadInput
from benchmaker.evidence import snapshot
from benchmaker.report import files, privacy
from benchmaker.report.choices import kept_in
from benchmaker.report.execute import execute
from benchmaker.runner.ledger import FILE, owning, reading
from benchmaker.runner.versions import home_of, located
from benchmaker.saving import write
from benchmaker.site import entries, pages
from benchmaker.site.entries import Entry, Saved, digest
from benchmaker.studies.study import Study, study_in
from benchmaker.words import counted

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
    transcripts: bool | None = None,
    name: str | None = None,
) -> Published:
    """Make the run's report again from what may be shown, and add it or replace its entry.

    `transcripts` and `name` stay as they were last chosen for it, unless they are given.
    """
    files.refuse_to_replace(site / "index.html", pages.MARK)
    if (study := study_in(run)).entry_keys is None:
        raise BadInput(f"{run} is {study.called}, which a site does not list.")
    listed, own_name = entries.listed_on(site), kept_in(run).get("name")
    given = {"transcripts": transcripts, "name": name}
    typed: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    with TemporaryDirectory() as scratch:
        # Only its draft tells for certain which entries are this run's, and so what was chosen.
        chosen, kept = None, _last_chosen(Saved(files.folder_of(run)), run, listed)
        while chosen != kept | typed:
            chosen = kept | typed
            name, transcripts = chosen.get("name") or own_name, chosen.get("transcripts", True)
            if transcripts:
                _mark_held_out(run, study, listed)
            draft = _draft(run, study, Path(scratch), notebook, name, transcripts=bool(transcripts))
            kept = _last_chosen(draft, run, listed) | kept
        same = [each for each in listed if draft.is_listed_as(each)]
        title = draft.about["name"] if name else entries.history_for(draft, listed, same)
        home = entries.home_for(title, site, listed)
        files.refuse_to_replace(home / "index.html", pages.MARK)
        beside = [each for each in listed if each.folder.parent == home and each not in same]
        others = [each.entry for each in beside]
        entry = entries.entry_of(draft, title)
        entry["chosen"] = chosen
        entry["extends"] = _extended(run, draft, study, beside)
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
    if not (transcripts or "transcripts" in typed):
        notes[0] += " It was last published with --no-transcripts; --transcripts shows them."
    if draft.about["shows_texts"]:
        notes[0] += " Publish again with --no-transcripts to leave them all out."
    if transcripts and study.kind == "ablation":
        notes.append("It shows the whole text that was ablated; --no-transcripts leaves that out.")
    for each in beside:
        if shown := len(each.shown & Saved(folder).held_out):
            tasks = counted(shown, "task")
            notes.append(
                f"{each.folder} still shows {tasks} held out since; remove it, or publish it again."
            )
    notes += [f"The same run was listed as {old}, which is now taken down." for old in moved]
    if title != (draft.about.get("name") or title) and not others:
        notes.append(f"Other results have its name, so it is listed as {title}; see --name.")
    if (lead := entries.leading([entry, *others])) is not entry:
        notes.append(f"The index and the badge stay with the {lead['kind']} {lead['id']}.")
    return Published(folder, notes)


def _draft(
    run: Path,
    study: Study,
    out: Path,
    notebook: Path | None,
    name: str | None,
    *,
    transcripts: bool,
) -> Saved:
    settings: dict[str, Any] = files.settings_of(run) | {"name": name}
    if "baseline" in settings:
        settings["baseline"] = privacy.public_name(settings["baseline"])
    given = {key: value for key, value in settings.items() if key in study.settings}
    given |= study.showing(run.resolve()) | {"public": True, "transcripts": transcripts}
    given["command"] = files.last_summary(run).get("about", {}).get("command")
    execute(study.notebook, given | {"out": str(out)}, out, notebook)
    draft = Saved(out)
    if files.read_summary(out) and not draft.summary:
        raise BadInput(f"{run} is {study.called} that is not finished; run it again to resume.")
    if not draft.about.get("public"):
        raise BadInput(f"{notebook} ignores `public`; start from a copy of {study.notebook.name}.")
    return draft


def _last_chosen(saved: Saved, run: Path, listed: list[Saved]) -> dict[str, Any]:
    """The options that this run was last published with, or else another run of its benchmark."""
    if not saved.summary:
        return {}
    benchmark = snapshot.benchmark_of(run)
    place = benchmark and digest(benchmark.as_uri())
    found: dict[str, Any] = {}
    for each in sorted(listed, key=lambda each: each.entry.get("added", "")):
        # Two benchmarks that are written in Python may have one place, and other tasks.
        is_kin = each.study.kind == saved.summary["kind"] and each.entry.get("places", "") == place
        if is_kin and saved.shares_tasks_with(each):
            found = each.chosen
        elif each.entry["name"] == saved.about.get("name") and "transcripts" in each.chosen:
            found = found | {"transcripts": each.chosen["transcripts"]}
    return next((each.chosen for each in listed if saved.is_listed_as(each)), found)


def _mark_held_out(run: Path, study: Study, listed: list[Saved]) -> None:
    """A task that has been held out since it ran is as private as one that always was."""
    folder = files.folder_of(run)
    if not (folder / FILE).is_file():
        return
    with reading(folder, checked=False) as ledger:
        saved, marked = ledger.tasks.all(), ledger.get("held_out_since", [])
    try:
        now = study.held_out_now(folder)
    except BadInput as error:
        why = "Its tasks cannot be read now, so it is not known which are held out"
        raise BadInput(f"{run}: {why}. Mend this, or add --no-transcripts:\n{error}") from None
    if now is None:  # so the run's latest version, or the site, may know best
        now = {name for each in listed for name in each.held_out}
        with reading(home_of(folder), checked=False) as ledger:
            now |= {one.identity for one in ledger.tasks.all() if one.facts["split"] == "held-out"}
        now |= {one.identity for one in saved if one.task in marked}
    late = (one for one in saved if one.facts["split"] != "held-out")
    if (private := sorted(one.task for one in late if now & {one.task, one.identity})) != marked:
        with owning(folder) as ledger:
            ledger.set(held_out_since=private)


def _extended(run: Path, draft: Saved, study: Study, beside: list[Saved]) -> list[str]:
    """The identities of the listed benchmarks to which this one only adds tasks.

    Only the run itself can tell, so it is noted now.
    """
    others = {each.entry["identity"]: each for each in beside if each.study is study}
    others = {k: each for k, each in others.items() if k and k != draft.about.get("identity")}
    own = study.compared_trials(run) if others else None
    found = []
    for identity, each in others.items():
        with suppress(BadInput):  # its table was deleted by hand
            earlier = study.compared_trials(each.folder)
            if own is not None and is_part_of(privacy.named_like(earlier, own), own):
                found.append(identity)
    return found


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
    if not found and (run := Saved(located(what))).summary:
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
        is_between = entries.when(earlier) < entries.when(lead) < datetime.fromisoformat(date)
        if overwritten and is_between:
            found["restored"] = date
    return found


def _version(entry: Entry) -> object:
    return entry["identity"], {row["skill"] for row in entry["comparisons"]}
