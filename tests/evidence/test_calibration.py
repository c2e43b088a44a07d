import shutil
from types import SimpleNamespace

import pandas as pd
import pytest

import benchmaker
from benchmaker import table
from benchmaker.errors import BadInput
from benchmaker.evidence.ballot import Ballot
from benchmaker.evidence.calibration import Calibration, agreement_of_table
from tests.evidence.authoring import SKILL, done, unmet, write
from tests.mock_server import MockServer
from tests.report import warm
from tests.scenario import served
from tests.support import ROOT, outside_data

GATE = "The judge is calibrated against people's votes"


def script(call):
    """The skill's answers are good on the even tasks, and the baseline's on the odd ones."""
    text = call.said[-1]
    if call.body["model"] == "judge":
        return {"winner": "A" if text.index("GOOD") < text.index("POOR") else "B"}
    good = (SKILL in call.system) == (int(call.said[0][-1]) % 2 == 0)
    return f"={'GOOD' if good else 'POOR'} <b>turn</b> {len(call.said)}"


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    tasks = [{"id": f"e{n}", "prompt": f"Essay {n}", "rubric": "Be good."} for n in range(12)]
    tasks[0]["turns"] = ["Go on."]
    with MockServer(script) as server:
        benchmaker.run(write(folder, server, tasks, judge=served(server, "judge")), folder / "run")
    return folder / "run"


@pytest.fixture
def run(judged, tmp_path):
    return shutil.copytree(judged, tmp_path / "run")


@pytest.fixture
def clock(monkeypatch):
    """The ballot's, which moves on by `step` seconds each time that it is read."""
    clock = SimpleNamespace(now=0, step=5)

    def read():
        clock.now += clock.step
        return clock.now

    monkeypatch.setattr("benchmaker.evidence.ballot.monotonic", read)
    return clock


def side_of(word, first):
    return "A" if word in first else "B"


def test_pairs_are_blind_and_shuffled(run):
    pairs = Calibration(run).pairs
    arm_is_a = [("GOOD" in pair.a[0]) == (int(pair.said[0][-1]) % 2 == 0) for pair in pairs]
    assert len(pairs) == 24 and set(arm_is_a) == {True, False}
    assert [pair.said for pair in pairs[:12]] != [[f"Essay {n}"] for n in range(12)]
    assert not any(word in str(pairs) for word in ("skill", "bare", "baseline"))
    dialogue = next(pair for pair in pairs if len(pair.said) == 2)
    assert ([answer[-1] for answer in dialogue.a], dialogue.guidance) == (["1", "2"], "Be good.")


@pytest.mark.parametrize(("liked", "kappa"), [("GOOD", 1), ("POOR", -1)])
def test_votes_are_mapped_back_to_the_arms_and_reach_the_report(run, clock, liked, kappa):
    assert GATE in unmet(run)
    calibration = Calibration(run)
    ballot = Ballot(calibration)
    assert "&lt;b&gt;" in ballot.widget.children[1].value
    ballot.buttons["Tie"].click()
    ballot.buttons["Back"].click()
    for number, pair in enumerate(calibration.pairs):
        ballot = Ballot(Calibration(run)) if number == 10 else ballot  # taken up again
        ballot.buttons[f"{side_of(liked, pair.a[0])} is better"].click()
    assert (calibration.agreement().votes, calibration.agreement().kappa) == (24, kappa)
    assert benchmaker.uplift(benchmaker.load(run)).judges.kappa.tolist() == [kappa]
    assert (GATE in unmet(run)) == (kappa < 0.6)


@pytest.mark.parametrize("button", ["A is better", "Skip"])
def test_a_double_click_counts_once(run, clock, button):
    calibration = Calibration(run)
    ballot = Ballot(calibration)
    clock.step = 0.2
    for _ in range(6):  # as when a key is held down
        ballot.buttons[button].click()
    clock.step = 5
    ballot.buttons["Tie"].click()
    choices = [calibration.choice_on(pair.name) for pair in calibration.pairs[:3]]
    assert choices == [None if button == "Skip" else "A", "tie", None]


def test_no_button_deletes_a_saved_vote(run, clock):
    calibration = Calibration(run)
    ballot, in_another_tab = Ballot(calibration), Ballot(Calibration(run))
    ballot.buttons["B is better"].click()
    saved = calibration.cast
    in_another_tab.buttons["Skip"].click()
    ballot.buttons["Back"].click()
    assert [name for name, button in ballot.buttons.items() if button.icon] == ["B is better"]
    ballot.buttons["Skip"].click()
    assert len(saved) == 1 and calibration.cast == saved


def test_back_reaches_the_votes_of_an_earlier_ballot(run, clock):
    first = Ballot(Calibration(run))
    for button in ("A is better", "Skip", "B is better"):
        first.buttons[button].click()
    calibration = Calibration(run)
    ballot = Ballot(calibration)
    for ticked in ("B is better", "A is better"):
        ballot.buttons["Back"].click()
        assert [name for name, button in ballot.buttons.items() if button.icon] == [ticked]
    assert ballot.buttons["Back"].disabled
    ballot.buttons["Tie"].click()
    choices = [calibration.choice_on(pair.name) for pair in calibration.pairs[:3]]
    assert choices == ["tie", None, "B"]


def test_a_sheet_is_filled_in_and_read_back(run, tmp_path):
    done("calibrate", run, "--sheet", sheet := tmp_path / "pairs.csv")
    rows = pd.read_csv(sheet)
    assert rows["answer A"].str.startswith("'=").all()
    rows["vote"] = [side_of("GOOD", answer).lower() for answer in rows["answer A"]]
    rows.loc[:3, "vote"] = " "
    rows.rename(columns=str.title).to_csv(sheet, sep=";", index=False)
    calibration = Calibration(run)
    assert calibration.read_votes(sheet) == 20
    assert calibration.agreement().label == "trusted"
    with pytest.raises(BadInput, match="may hold votes"):
        calibration.write_sheet(sheet)


def test_votes_may_name_the_task_and_the_arm(run, tmp_path):
    (file := tmp_path / "votes.csv").write_text("task,repeat,human\ne2,1,skill\ne3,2.0,Baseline\n")
    Calibration(run).read_votes(file)
    voted = table.judgments_of(benchmaker.load(run)).dropna(subset="human")
    assert voted[["task", "repeat", "human"]].to_numpy().tolist() == [
        ["e2", 1, "arm"],
        ["e3", 2, "baseline"],
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("task,repeat,vote\ne1,1,arm\ne2,1,maybe", "row 3: `maybe` is no vote"),
        ("task,repeat,vote\ne1,1,A", "A and B mean nothing"),
        ("task,repeat,vote\ne1,1,arm\ne1,1,tie", "row 3: an earlier row"),
        ("task,vote\ne1,arm", "several pairs fit"),
        ("pair,vote\np0123456789ab,A", "no judged pair"),
        ("name,choice\nx,A", "needs the columns"),
    ],
)
def test_a_doubtful_table_of_votes_saves_none(run, tmp_path, rows, message):
    (file := tmp_path / "votes.csv").write_text(rows)
    with pytest.raises(BadInput, match=message):
        Calibration(run).read_votes(file)
    assert not Calibration(run).cast


def test_llmbar_reproduces_its_published_counts():
    folder, by = outside_data("llmbar"), ["subset", "judge", "prompt"]
    found = agreement_of_table(folder / "verdicts.csv", by).set_index(by)
    published = pd.read_csv(folder / "published.csv").set_index(by).correct_False
    assert found.agreed.to_dict() == {k: int(published[k].split()[0]) for k in found.index}
    assert round(found.kappa["Natural", "GPT-4", "Vanilla"], 3) == 0.898


def test_the_notebook_shows_the_ballot_and_the_agreement(run):
    calibration = Calibration(run)
    calibration.vote({pair.name: side_of("GOOD", pair.a[0]) for pair in calibration.pairs[:21]})
    shown = warm.shown(ROOT / "notebooks/calibrate.ipynb", run=str(run))
    assert "widget-view" in shown and "agrees with 21 of 21 votes" in shown
