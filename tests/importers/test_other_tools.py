"""Fixtures in the shapes that each tool's own source writes."""

import json

import pytest

from benchmaker.importers.results import load
from tests.importers.support import notes, refusal, scores

STAMP = "2026-01-02T03-04-05.678"


def lm_samples(*rows):
    lines = [
        {"doc_id": n, "doc": {"q": n}, "target": "4", "resps": [["It is 4."]], "filter": sieve}
        | {"arguments": {"gen_args_0": {"arg_0": "2+2?"}}, "metrics": list(found), **found}
        for n, sieve, found in rows
    ]
    return "\n".join(map(json.dumps, lines))


def test_lm_eval_filters_are_metrics_and_not_repeats(save):
    rows = [
        (n, sieve, {"em": float(n or sieve == "loose")})
        for sieve in ("strict", "loose")
        for n in (0, 1)
    ]
    save(lm_samples(*rows), f"samples_sums_{STAMP}.jsonl")
    run = {"results": {}, "configs": {}, "n-shot": {}, "model_name": "m"}
    results = save(run | {"n-samples": {"sums": {"effective": 3}}}, f"results_{STAMP}.json")
    trials = load([f"a={results}"])
    assert scores(trials) == {("0", "a"): [0], ("1", "a"): [1]}
    assert trials[["model", "source_metric", "prompt", "answer"]].values[0].tolist() == [
        *("m", "em,strict", "2+2?", "It is 4.")
    ]
    assert "2 of its run's 3 samples" in notes(trials)
    assert list(load([results], metric="loose").score) == [1, 1]
    assert "--log_samples" in refusal(save(run, "results_2020.json"))


def test_lm_eval_never_takes_an_error_rate_for_a_score(save):
    path = save(
        lm_samples((0, "none", {"loss": -3, "wer": 0.25, "acc": 1})), f"samples_a_{STAMP}.jsonl"
    )
    save({"higher_is_better": {"a": {"wer": False}}}, f"results_{STAMP}.json")
    assert list(load([path]).source_metric) == ["acc"]
    assert "1..0" in refusal(path, metric="wer")
    assert list(load([path], metric="wer", scale="1..0").score) == [0.75]


def grading(*marks):
    return {"expectations": [{"text": "Is right", "passed": mark} for mark in marks]}


def test_skill_creator(save, tmp_path):
    save(
        grading(True, True, False, True) | {"summary": {"pass_rate": 1}},
        "i/e/with_skill/run-1/grading.json",
    )
    save({"total_tokens": 900, "duration_ms": 2500}, "i/e/with_skill/run-1/timing.json")
    save("Done.", "i/e/with_skill/run-1/outputs/reply.md")
    (tmp_path / "i/e/with_skill/run-1/outputs/link.md").symlink_to(save("Private", "private.md"))
    save(grading(True, None), "i/e/with_skill/run-2/grading.json")
    save({}, "i/e/with_skill/run-3/timing.json")
    save({"summary": {"passed": 1, "total": 4}}, "i/e/old_skill/grading.json")
    save("An input", "i/e/inputs/a.txt")
    trials = load([save({"metadata": {"executor_model": "<model-name>"}}, "i/benchmark.json")])
    assert scores(trials) == {("e", "with_skill"): [0.75, None, None], ("e", "old_skill"): [0.25]}
    assert list(trials.arm[trials.is_baseline]) == ["old_skill"]
    first = trials[trials.score == 0.75].iloc[0]
    assert (first.total_tokens, first.seconds, first.model) == (900, 2.5, "unnamed model")
    assert "Done." in first.answer and "Private" not in first.answer


def test_skill_creator_iterations_are_versions_that_share_a_baseline(save, tmp_path):
    for name, mark in (("iteration-1", False), ("iteration-2", True)):
        save(grading(mark), f"{name}/e/with_skill/grading.json")
        save(grading(False), f"{name}/e/without_skill/grading.json")
    assert "`iteration-1`, `iteration-2`; name one" in refusal(tmp_path)
    assert scores(load(sorted(tmp_path.iterdir()))) == {
        ("e", "with_skill, iteration-1"): [0],
        ("e", "with_skill, iteration-2"): [1],
        ("e", "without_skill"): [0],
    }


def harbor_trial(name, reward, raised=None, skills=(), written=50):
    agent = {"name": "claude-code", "model_name": "x/m", "skills": list(skills)}
    used = {"n_input_tokens": 1000, "n_cache_tokens": 800, "n_output_tokens": written}
    return {
        "id": name,
        "task_name": "org/fix",
        "trial_name": name,
        "config": {"trial_name": name, "task": {"path": "tasks/fix"}, "agent": agent},
        "agent_info": {"name": "claude-code", "model_info": {"name": "m", "provider": "x"}},
        "agent_result": used | {"cost_usd": 0.25},
        "verifier_result": None
        if reward is None
        else {"rewards": {"speed": 0.5, "reward": reward}},
        "exception_info": raised and {"exception_type": raised, "exception_message": "Oh"},
        "agent_execution": {
            "started_at": "2026-01-01T00:00:00Z",
            "finished_at": "2026-01-01T00:01:30Z",
        },
    }


@pytest.mark.parametrize(
    ("reward", "raised", "written", "status"),
    [
        (0, None, 50, "completed"),
        (0, "AgentTimeoutError", 50, "budget_exhausted"),
        (0, "NonZeroAgentExitCodeError", 50, "completed"),
        (0, "NonZeroAgentExitCodeError", 0, "infrastructure_error"),
        (0, "ApiRateLimitError", 50, "infrastructure_error"),
        (None, "VerifierTimeoutError", 50, "grader_error"),
        (None, "CancelledError", 50, "interrupted"),
        (float("nan"), None, 50, "grader_error"),
    ],
)
def test_harbor_endings(save, reward, raised, written, status):
    path = save(harbor_trial("a", reward, raised, written=written), "job/a/result.json")
    assert list(load([path.parent.parent]).status) == [status]


def test_harbor_jobs(save, tmp_path):
    save({"n_total_trials": 3, "stats": {}}, "1/result.json")
    save(harbor_trial("a", 0), "1/a/result.json")
    save(harbor_trial("b", 1)["config"], "1/b/config.json")
    save(harbor_trial("c", 1, skills=["/skills/tidy"]), "2/c/result.json")
    save(harbor_trial("d", 1), "2/c/artifacts/result.json")
    steps = [{"source": "user", "message": "Fix it"}, {"source": "agent", "message": "Fixed"}]
    save({"steps": steps}, "2/c/agent/trajectory.json")
    trials = load([tmp_path])
    assert scores(trials) == {("fix", "no_skills"): [0, None], ("fix", "tidy"): [1]}
    assert "holds 2 of its 3 planned trials" in notes(trials)
    shown = [
        "model",
        "input_tokens",
        "cache_read_tokens",
        "cost_usd",
        "seconds",
        "prompt",
        "answer",
    ]
    assert trials[shown].values[-1].tolist() == ["x/m", 200, 800, 0.25, 90, "Fix it", "Fixed"]
    assert list(load([tmp_path / "2"], metric="speed").score) == [0.5]


def test_harbor_jobs_whose_tasks_hold_the_skill_need_names(save, tmp_path):
    for job in "12":
        save(harbor_trial(job, 1) | {"task_checksum": job}, f"{job}/a/result.json")
    assert "bare=JOB skill=JOB" in refusal(tmp_path)
    trials = load([f"bare={tmp_path / '1'}", f"skill={tmp_path / '2'}"])
    assert scores(trials) == {("fix", "bare"): [1], ("fix", "skill"): [1]}


def test_a_key_among_the_settings_stays_out_of_the_arms_names(save, tmp_path):
    for job in "12":
        trial = harbor_trial(job, 1)
        trial["config"]["agent"]["kwargs"] = {"api_key": f"private-{job}"}
        save(trial, f"{job}/a/result.json")
    assert "private" not in load([tmp_path]).to_csv()


def rollout(task, mode, hour, reward, **more):
    used = {"n_input_tokens": 90, "n_output_tokens": 10, "n_cache_read_tokens": 70}
    return {
        "task_name": task,
        "rewards": None if reward is None else {"reward": reward},
        "agent": "an-agent",
        "model": "m",
        "skill_mode": mode,
        "n_skill_invocations": hour,
        "started_at": f"2026-01-01 0{hour}:00:00",
        "agent_result": used | {"total_tokens": 100, "cost_usd": 1},
    } | more


def test_benchflow(save, tmp_path):
    late = {"error": "Agent prompt exceeded wall-clock budget", "error_category": "timeout"}
    for name, result in {
        "1/a": rollout("t", "no-skill", 1, 0, **late),
        "1/b": rollout("u", "no-skill", 1, 0, error="ACP error: HTTP 429"),
        "2/z": rollout("t", "with-skill", 1, None, error="Install failed"),
        "2/c": rollout("t", "with-skill", 2, 1),
        "2/d": rollout("u", "with-skill", 0, None, verifier_error="verifier crashed"),
        "2/e": rollout("u", "with-skill", 3, 1, purpose="reviewer"),
    }.items():
        save(result, f"{name}/result.json")
    save('{"type": "agent_message", "text": "Hi"}\n{"ty', "2/c/trajectory/acp_trajectory.jsonl")
    trials = load([tmp_path]).set_index(["task", "arm"])
    assert trials.status.to_dict() == {
        ("t", "no-skill"): "budget_exhausted",
        ("u", "no-skill"): "infrastructure_error",
        ("t", "with-skill"): "completed",
        ("u", "with-skill"): "grader_error",
    }
    retried = trials.loc["t", "with-skill"]
    assert list(retried[["score", "attempts", "cost_usd", "input_tokens"]]) == [1, 2, 2, 20]
    assert retried.activated and retried.transcript == "[agent_message]\nHi"


def swe_report(**lists):
    given = {"resolved": "", "unresolved": ""} | lists
    return {f"{name}_ids": [f"org__lib-{n}" for n in ids] for name, ids in given.items()}


def test_swebench(save, tmp_path):
    bare = swe_report(
        unresolved="12", empty_patch="3", error="45", infra_failure="2", incomplete="69"
    )
    save(bare, "gpt-4.1__bare__1.run.1.json")
    log = "logs/run_evaluation/run.1/gpt-4.1__bare__1/org__lib-5/run_instance.log"
    save(">>>>> Patch Apply Failed", log)
    for repeat in (1, 2):
        save(
            swe_report(resolved="123456", incomplete="9"), f"gpt-4.1__my__skill__{repeat}.run.json"
        )
    trials = load([tmp_path])
    found = scores(trials)
    assert [found[f"org__lib-{n}", "bare"] for n in "123456"] == [
        [0],
        [None],
        [0],
        [None],
        [0],
        [None],
    ]
    assert found["org__lib-1", "my__skill"] == [1, 1] and len(found) == 12
    assert (set(trials.model), set(trials.repository)) == ({"gpt-4.1"}, {"org/lib"})


def test_swebench_files_that_leave_out_failures_are_refused(save):
    one = save({"org__lib-1": {"patch_exists": True, "resolved": True}}, "report.json")
    assert "report of the whole run" in refusal(one)


def test_a_folder_with_two_tools_results(save, tmp_path):
    save(swe_report(resolved="1"), "a.json")
    save(harbor_trial("a", 1), "job/a/result.json")
    assert "Harbor and SWE-bench" in refusal(tmp_path)
