"""Files that other people published give the answers that they state."""

import json
import zipfile

import pandas as pd
import pytest

import benchmaker
from benchmaker.importers.results import load
from benchmaker.importers.rows import Layout, read_table
from tests.importers.support import notes, refusal
from tests.support import outside_data


def test_tabts():
    folder = outside_data("tabts")
    assert "--where comparison=" in refusal(folder / "trials.csv")
    for _, stated in pd.read_csv(folder / "table3.csv").iterrows():
        ablation = stated.Ablation.lower().replace(" ", "_")
        rows = read_table(folder / "trials.csv", Layout())
        (name,) = {each for each in rows.comparison.unique() if each.endswith(ablation)}
        trials = load([folder / "trials.csv"], where={"comparison": name})
        rates = sorted(100 * trials.groupby("arm").score.mean())
        assert rates == pytest.approx([stated["Ablated SR"], stated["Ref. SR"]], abs=0.05)
        assert trials.task.nunique() == stated["Paired tasks"]


def test_gke_skill():
    trials = load([outside_data("gke-skill") / "trials.csv"])
    found = benchmaker.uplift(trials).comparisons.iloc[0]
    assert (found.baseline, found.tasks) == ("without_skill", 40)
    assert (round(found.arm_mean, 3), round(found.baseline_mean, 3)) == (0.840, 0.482)
    assert trials[["input_tokens", "output_tokens", "seconds"]].notna().all(axis=None)


def test_guardrails():
    path = outside_data("guardrails") / "scores.tsv"
    trials = load([path], columns={"task": ["stack", "pm"]}, scale=100, scored="scored")
    counts = trials.groupby("arm").score.agg(["count", "size"])
    assert counts.T.to_dict("list") == {"bare": [31, 34], "with-skill": [34, 77]}
    result = benchmaker.uplift(trials)
    cell = result.cells.set_index(["model", "task"]).loc["sonnet", "next/npm"]
    assert (cell.baseline_median, cell["median"]) == (0.36, 1)
    assert set(result.comparisons.verdict) == {"withheld"}


def test_llmbar_reads_as_a_table_of_votes():
    votes = read_table(outside_data("llmbar") / "verdicts.csv", Layout())
    chosen = votes.query("subset == 'Natural' and judge == 'GPT-4' and prompt == 'Vanilla'")
    assert (len(votes), len(chosen), sum(chosen.verdict == chosen.human)) == (3400, 100, 95)


def test_inspect():
    paths = [p for p in outside_data("inspect").glob("*/*") if p.suffix in (".json", ".eval")]
    assert len(paths) == 7
    for path in paths:
        header = (
            zipfile.Path(path, "header.json") if path.suffix == ".eval" else path
        ).read_bytes()
        stated, trials = json.loads(header)["results"], load([path])
        assert len(trials) == stated["total_samples"]
        if stated["scores"]:
            accuracy = stated["scores"][0]["metrics"]["accuracy"]["value"]
            assert trials.score.mean() == pytest.approx(accuracy)
        else:
            assert trials.score.isna().all()


def test_lm_eval():
    """These samples are excerpts of their runs, so each is held to its own lines."""
    paths = list(outside_data("lm-eval").rglob("samples_*.jsonl"))
    assert len(paths) == 8
    for path in paths:
        lines = [json.loads(line) for line in path.read_bytes().splitlines()]
        trials = load([path])
        assert list(trials.score) == [line["exact_match"] for line in lines]
        assert f"holds {len(lines)} of its run's 100 samples" in notes(trials)
    both = load([outside_data("lm-eval") / "eval_mmlu_pro_plus"])
    assert (both.model.nunique(), both.category.nunique()) == (2, 3)
    assert set(both.groupby("task").size()) == {2}


def test_promptfoo():
    path = outside_data("promptfoo") / "results.json"
    stated, trials = json.loads(path.read_bytes())["results"], load([path])
    assert (len(trials), trials.model.nunique()) == (30, 2)
    assert trials.success.value_counts(dropna=False).to_dict() == {
        False: stated["stats"]["failures"]
    }
    assert trials.output_tokens.sum() == stated["stats"]["tokenUsage"]["completion"]
    assert trials.cost_usd.sum() == pytest.approx(
        sum(p["metrics"]["cost"] for p in stated["prompts"])
    )


@pytest.mark.parametrize("iteration", ["iteration-1", "iteration-2"])
def test_skill_creator(iteration):
    folder = outside_data("skill-creator") / iteration
    stated, trials = json.loads((folder / "benchmark.json").read_bytes()), load([folder])
    assert len(trials) == len(stated["runs"])
    for arm, rows in trials.groupby("arm"):
        summary = stated["run_summary"][arm]
        assert rows.score.mean() == pytest.approx(summary["pass_rate"]["mean"], abs=0.005)
        assert rows.total_tokens.mean() == pytest.approx(summary["tokens"]["mean"], abs=1)
        assert rows.seconds.mean() == pytest.approx(summary["time_seconds"]["mean"], abs=0.1)
