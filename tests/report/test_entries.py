"""What a site lists, and which run leads, as runs are published, edited, copied and taken down."""

import json
import os
import re
from datetime import datetime
from shutil import copy, copytree, rmtree

import pytest

import benchmaker
from benchmaker import BadInput
from benchmaker.site import publishing
from tests.report import sites, worlds
from tests.report.sites import publish
from tests.scenario import SKILL, skill_helps, write_benchmark
from tests.support import ROOT

to = sites.to


def listed(to):
    return sorted(path.parent for path in to.glob("*/*/entry.json"))


def leads(folder):
    index = (folder.parent.parent / "index.html").read_text()
    badges = {(each / "badge.svg").read_text() for each in (folder, folder.parent)}
    return f"{folder.name}/report.html" in index and len(badges) == 1


def imported(path, skill=0.8, tasks="ticket"):
    path.parent.mkdir(exist_ok=True)
    trials = worlds.world({"bare": 0.4, "skill": skill}, tasks=8)
    trials["task"] = trials.task.str.replace("ticket", tasks)
    trials[["task", "arm", "score"]].to_csv(path, index=False)
    return worlds.saved(benchmaker.load(path), path.parent.parent / "report")


def dated(folder, day, seed=0, **columns):
    trials = worlds.win(tasks=8, seed=seed).assign(**columns)
    return worlds.saved(worlds.named(trials, started=f"2026-02-0{day}T09:00:00+00:00"), folder)


@pytest.fixture(scope="module")
def one_published(tmp_path_factory):
    root = tmp_path_factory.mktemp("one")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publishing, "execute", sites.execute)
        publish(dated(root / "run", 1), root / "site")
    return root


@pytest.fixture
def only(one_published, tmp_path, to):
    """The site's only run so far, published from the folder `run` beside it."""
    copytree(one_published, tmp_path, dirs_exist_ok=True)
    return listed(to)[0]


def test_undoing_an_edit_to_a_table_brings_its_figure_back(tmp_path, to):
    first, edited, undone = (
        publish(imported(tmp_path / "a/results.csv", skill), to) for skill in (0.8, 0.1, 0.8)
    )
    assert first == undone
    assert listed(to) == sorted([first, edited])
    assert leads(first)


def test_publishing_an_old_table_again_does_not_make_it_new(tmp_path, to):
    old = copytree(imported(tmp_path / "a/results.csv"), tmp_path / "old")
    publish(old, to)
    new = publish(imported(tmp_path / "a/results.csv", 0.1), to)
    publish(old, to, transcripts=False)
    assert leads(new)


def test_undoing_an_edit_to_the_skill_brings_its_run_back(tmp_path, to, server):
    server.script = skill_helps
    path = write_benchmark(tmp_path, server)
    benchmaker.run(path, tmp_path / "one")
    first = publish(tmp_path / "one", to)
    (tmp_path / "skill.md").write_text("Say nothing.")
    benchmaker.run(path, tmp_path / "two")
    second = publish(tmp_path / "two", to)
    publish(tmp_path / "one", to)
    assert leads(second)
    (tmp_path / "skill.md").write_text(SKILL)
    assert publish(tmp_path / "one", to) == first
    assert leads(first)


def test_a_run_of_some_tasks_neither_leads_nor_stays_once_it_is_finished(tmp_path, to, server):
    server.script = skill_helps
    path = write_benchmark(tmp_path, server)
    benchmaker.run(path, tmp_path / "one")
    whole = publish(tmp_path / "one", to)
    benchmaker.run(path, tmp_path / "two", task=["t0", "t1"])
    some = publish(tmp_path / "two", to)
    assert leads(whole)
    assert "partial run" in (some / "badge.svg").read_text()
    benchmaker.run(path, tmp_path / "two")
    assert publish((tmp_path / "two").rename(tmp_path / "moved"), to) == some
    assert len(listed(to)) == 2


@pytest.mark.parametrize(
    "lesser",
    [
        {"profile": "smoke"},
        {"profile": "quick"},
        {"simulated": True},
        {"status": lambda t: t.status.mask(t.arm == "skill", "infrastructure_error")},
    ],
)
def test_a_lesser_run_does_not_displace_a_full_one(tmp_path, to, only, lesser):
    said = benchmaker.publish(dated(tmp_path / "less", 2, 1, **lesser), to=to)
    assert len(listed(to)) == 2
    assert leads(only)
    assert f"stay with the full run {only.name}" in repr(said)


@pytest.mark.parametrize("name", [None, "another name"])
def test_a_copied_or_renamed_run_replaces_itself_and_its_transcripts(tmp_path, to, only, name):
    copied = copytree(tmp_path / "run", tmp_path / "copy")
    again = publish(copied, to, transcripts=False, name=name)
    assert listed(to) == [again]
    assert [page.parent for page in to.glob("*/index.html")] == [again.parent]
    assert "Billing." not in (again / "report.html").read_text()


def test_runs_that_started_in_the_same_second_are_both_listed(tmp_path, to, only):
    publish(dated(tmp_path / "other/run", 1, seed=1), to)
    assert len(listed(to)) == 2


@pytest.mark.parametrize(("folder", "tasks"), [("b", "ticket"), ("a", "riddle")])
def test_files_that_share_only_a_name_share_no_history(tmp_path, to, folder, tasks):
    first = publish(imported(tmp_path / "a/results.csv"), to)
    other, later = (
        publish(imported(tmp_path / folder / "results.csv", skill, tasks), to)
        for skill in (0.1, 0.5)
    )
    assert first.parent != other.parent == later.parent
    assert leads(first)
    assert publish(tmp_path / "report", to, name="results").parent == first.parent


@pytest.mark.parametrize("what", ["ticket-routing", "ticket-routing/{id}", "{id}", "{run}"])
def test_taking_down_the_last_run_takes_its_page_and_badge(tmp_path, to, only, what):
    benchmaker.publish(remove=what.format(id=only.name, run=tmp_path / "run"), to=to)
    assert sorted(path.name for path in to.iterdir()) == [".nojekyll", "index.html"]
    assert "ticket-routing" not in (to / "index.html").read_text()


def test_taking_down_touches_nothing_else(tmp_path, to, only):
    old, new = only, publish(dated(tmp_path / "new", 2, 2), to)
    (new / "notes.txt").write_text("mine")
    for wrong in ("", "..", "ticket", str(tmp_path)):
        with pytest.raises(BadInput, match="ticket-routing/"):
            benchmaker.publish(remove=[wrong], to=to)
    benchmaker.publish(remove=new.name, to=to)
    assert leads(old)
    assert [path.name for path in new.iterdir()] == ["notes.txt"]


def test_a_run_deleted_by_hand_leaves_no_page_or_badge(tmp_path, to, only):
    rmtree(only)
    publish(imported(tmp_path / "a/results.csv"), to)
    assert not only.parent.exists()


def test_a_site_of_the_first_release_takes_further_runs_and_lists_none_twice(tmp_path, to):
    copytree(ROOT / "tests/fixtures/site-format-1", to)
    before = listed(to)
    entries = [(folder / "entry.json").read_bytes() for folder in before]
    new = publish(dated(tmp_path / "new", 1), to)
    assert [(folder / "entry.json").read_bytes() for folder in before] == entries
    for folder, entry in zip(before, map(json.loads, entries), strict=True):
        assert "<title>uplift: " in (folder.parent / "badge.svg").read_text()
        assert entry["sentences"][0][:20] in (to / "index.html").read_text()

    saved = copytree(ROOT / "tests/fixtures/run-format-1", tmp_path / "saved")
    publish((saved / "run").rename(saved / "renamed"), to)
    publish(ROOT / "tests/fixtures/site-format-1-results.csv", to, transcripts=False)
    assert listed(to) == sorted([*before, new])


def test_old_reports_gain_only_their_links(to):
    old = ROOT / "tests/fixtures/site-format-1"
    copytree(old, to)
    for _ in range(2):
        benchmaker.publish(to=to)
    for path in old.glob("*/*/report.html"):
        page = (to / path.relative_to(old)).read_bytes()
        start, links, end = re.split(rb"<!--/?site-->", page)
        assert start + end == path.read_bytes()
        assert b'href="../index.html"' in links


def test_a_benchmark_is_at_its_name_unless_that_is_taken(tmp_path, to):
    names = ["Ticket_Routing", "ticket_routing", "gpt-4.1 (new)", "../up", "index.html", "振分"]
    homes = [
        publish(dated(tmp_path / str(day), day, day), to, name=name).parent
        for day, name in enumerate(names, 1)
    ]
    assert [re.sub("[0-9a-f]{10}", "HASH", home.name) for home in homes] == [
        *("Ticket_Routing", "ticket_routing-HASH", "gpt-4.1-new", "up"),
        *("index.html-HASH", "benchmark-HASH"),
    ]
    as_it_was = homes[0].rename(to / "ticket-routing-0123456789")
    assert publish(dated(tmp_path / "next", 9, 9), to, name=names[0]).parent == as_it_was


def test_an_imported_table_is_dated_by_its_file_and_a_copy_changes_nothing(tmp_path, to):
    new, old = tmp_path / "a/new.csv", tmp_path / "a/old.csv"
    for path, skill, year in ((new, 0.8, 2025), (old, 0.1, 2024)):
        imported(path, skill)
        os.utime(path, (datetime(year, 6, 15, 12).timestamp(),) * 2)
    first = publish(new, to, name="routing")
    publish(old, to, name="routing")
    publish(copy(old, tmp_path / "copy.csv"), to, name="routing")
    assert leads(first)
    history = (first.parent / "index.html").read_text()
    assert re.findall(r"<small>(\d{4}-\d\d)", history) == ["2025-06", "2024-06"]


def test_another_tools_results_are_dated_as_that_tool_says(tmp_path, to):
    results = [
        {"promptIdx": arm, "testIdx": task, "prompt": {"label": f"p{arm}"}, "vars": {"n": task}}
        | {"provider": {"id": "echo"}, "score": arm, "success": bool(arm)}
        for arm in (0, 1)
        for task in range(3)
    ]
    document = {"version": 3, "timestamp": "2024-03-21T23:25:02.992-05:00", "results": results}
    document["stats"] = {}
    (path := tmp_path / "results.json").write_text(json.dumps({"evalId": "e", "results": document}))
    publish(worlds.saved(benchmaker.load(path), tmp_path / "report", baseline="p0"), to)
    assert "2024-03-22" in (to / "index.html").read_text()
