"""What a site says of a run beyond its own verdicts: its change, its claim and its links."""

from shutil import copytree

import numpy as np
import pytest
from bs4 import BeautifulSoup

import benchmaker
from benchmaker import BadInput, analysis, table
from tests.report import sites, worlds
from tests.report.sites import publish
from tests.support import ROOT

to = sites.to


def version(to, day, rate, edit=lambda trials: trials, identity="one", **options):
    trials = edit(worlds.world({"bare": 0.3, "skill": rate}, seed=day, tasks=40))
    conditions = {"openai/small": {"skill": {"skill_identity": f"skill {rate}"}}}
    started = f"2026-02-0{day}T09:00:00+00:00"
    trials = worlds.named(trials.assign(benchmark_identity=identity), started=started)
    table.describe(trials, conditions=conditions, identity=identity)
    return publish(worlds.saved(trials, to.parent / f"v{day}"), to, **options)


def text(path):
    return " ".join(BeautifulSoup(path.read_text(), "html.parser").main.text.split())


def rows(run):
    page = BeautifulSoup((run.parent / "index.html").read_text(), "html.parser")
    return [" ".join(row.text.split()) for row in page.select("tbody tr")]


def test_a_version_that_helps_but_regressed_says_so_everywhere(to):
    last, first, best = version(to, 3, 0.7), version(to, 1, 0.5), version(to, 2, 0.95)
    third, second, oldest = rows(last)
    assert third.startswith("Version 3") and "worse since version 2" in third
    assert "helps" in third
    assert second.startswith("Version 2 ★ best") and "better since version 1" in second
    assert "since" not in oldest and "best" not in oldest + third
    gate = benchmaker.gate(to.parent / "v3", against=to.parent / "v2")
    figure = repr(gate).split("score moved by ")[1].split("). ")[0]
    assert not gate and figure in third
    for path in (to / "index.html", last / "report.html", last.parent / "summary.md"):
        assert "is worse than version 2" in path.read_text()
    assert "worse" in (last.parent / "badge.svg").read_text()
    assert "worse" not in (best / "badge.svg").read_text()
    assert f'"../{last.name}/report.html">there is a newer' in (first / "report.html").read_text()

    benchmaker.publish(remove=last.name, to=to)
    assert "worse" not in text(to / "index.html")
    assert "newer" not in text(best / "report.html")


def test_a_rerun_keeps_its_version_and_a_quick_run_hides_no_fall(to, monkeypatch):
    calls, real = [], analysis.changes
    monkeypatch.setattr(analysis, "changes", lambda *both: calls.append(1) or real(*both))
    version(to, 1, 0.95)
    version(to, 2, 0.6, lambda trials: trials.assign(profile="quick"))
    full, quick, _ = rows(version(to, 3, 0.6))
    assert full.startswith("Version 2") and quick.startswith("Version 2")
    assert "worse since version 1" in full

    # A pair is tested once, until its trials change.
    assert len(calls) == 2
    rescored = version(
        to, 3, 0.6, lambda trials: trials.assign(score=(trials.arm == "skill") * 1.0)
    )
    row = rows(rescored)[0]
    assert len(calls) == 3 and "since version 1" in row and "worse" not in row


def test_a_changed_benchmark_earns_no_gain_and_no_best(to):
    version(to, 1, 0.5)
    later, earlier = rows(version(to, 2, 0.95, identity="a laxer grader"))
    assert "tasks or graders changed" in later
    assert "better" not in later and "best" not in later + earlier
    version(to, 3, 0.5, identity="one more task")
    assert "did worse than version 2, but more than the skill changed" in text(to / "index.html")


def test_a_run_is_compared_with_one_that_the_first_release_published(to):
    copytree(ROOT / "tests/fixtures/site-format-1", to)
    (old,) = (to / "site-format-1-results").glob("*/trials.csv")
    trials = benchmaker.load(old)[["task", "arm", "repeat", "is_baseline"]].assign(score=0.0)
    name = old.parent.parent.name
    new = publish(worlds.saved(worlds.named(trials, name), to.parent / "new"), to, name=name)
    assert new.parent == old.parent.parent
    assert any("its score moved by" in row for row in rows(new))


def test_dropped_tasks_are_counted(to):
    version(to, 1, 0.5, identity=None)
    run = version(to, 2, 0.95, lambda trials: trials[trials.task != "ticket-1"], identity=None)
    assert "Over 39 shared tasks" in rows(run)[0] and "Left out: 1 task missing" in rows(run)[0]


def test_hidden_task_names_pair_with_shown_ones(to):
    def wordy(trials):
        return trials.assign(task="What of " + trials.task)

    version(to, 1, 0.95, wordy, transcripts=False)
    assert "worse" in rows(version(to, 2, 0.5, wordy))[0]


@pytest.mark.parametrize(
    ("rates", "claim", "said"),
    [
        ({"skill": 0.1}, "It helps.", "The claim failed: skill did worse than bare"),
        ({"skill": 0.5}, "It helps.", "The claim is not shown"),
        ({"skill": 0.9, "rival": 0.1}, "It helps.", "not hold in every comparison: rival"),
        ({"skill": 0.9, "placebo": 0.1}, "It helps.", None),
        ({"skill": 0.97, "panel": 0.75}, "Reviewers add to it.", "in every comparison: adding"),
        ({"skill": 0.75, "panel": 0.97}, "Reviewers add to it.", None),
        ({"skill": 0.9}, "It writes good solar panel quotes.", None),
    ],
)
def test_the_index_says_when_a_claim_failed(to, rates, claim, said):
    trials = worlds.world({"bare": 0.5} | rates, tasks=40)
    panel = trials.arm == "panel"
    trials = trials.assign(
        max_rounds=np.where(panel, 3, None),
        without_panel=np.where(panel, "skill", None),
        placebo_of=np.where(trials.arm == "placebo", "skill", None),
    )
    publish(worlds.saved(worlds.named(trials, claim=claim), to.parent / "run"), to)
    index = text(to / "index.html")
    assert said in index if said else index.count("The claim") == 1


@pytest.mark.parametrize(("placebo", "is_clean"), [(0.3, True), (0.9, False)])
def test_a_placebo_counts_on_the_badge_only_against_its_skill(to, placebo, is_clean):
    trials = worlds.world({"bare": 0.3, "skill": 0.9, "placebo": placebo}, tasks=40)
    trials["placebo_of"] = np.where(trials.arm == "placebo", "skill", None)
    published = publish(worlds.saved(worlds.named(trials), to.parent / "run"), to)
    badge = (published / "badge.svg").read_text()
    assert "helps +" in badge and ("not shown to do better" not in badge) == is_clean


def test_the_introduction_titles_the_index_and_stays_text(to):
    copytree(ROOT / "tests/fixtures/site-format-1", to)
    written = "# Our *skills*\r\n\r\nSee [the project](../README.md). <script>x</script>"
    (to / "introduction.md").write_bytes(written.encode("utf-8-sig"))
    benchmaker.publish(to=to)
    page = BeautifulSoup((to / "index.html").read_text(), "html.parser")
    assert [each.text for each in page("h1")] == ["Our skills"]
    assert page.find("a", string="the project")["href"] == "../README.md"
    assert "x" not in [script.text for script in page("script")]
    assert "<script>x</script>" in page.text


def test_the_summary_links_to_the_report_at_the_address_that_was_given_once(to):
    first = version(to, 1, 0.8)
    assert f"[Full report]({first.name}/report.html)" in (first.parent / "summary.md").read_text()
    with pytest.raises(BadInput, match="--url"):
        benchmaker.publish(to=to, url="example.com")
    benchmaker.publish(to=to, url="https://example.com/our reports/")
    said = benchmaker.publish(to.parent / "v1", to=to)
    home = "https://example.com/our%20reports/ticket-routing"
    assert f"({home}/{first.name}/report.html)" in (first / "summary.md").read_text()
    assert f"({home}/badge.svg)]({home}/index.html)" in repr(said)
