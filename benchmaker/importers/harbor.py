"""Harbor's job folders: `<job>/<trial>/result.json`."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.importers.files import optional_json, subfolders
from benchmaker.importers.results import record
from benchmaker.importers.results.record import Record, Totals, content, total
from benchmaker.spec.identity import identity

NAME = "Harbor"
# What the agent brought on itself. Its work is still graded, and counts.
_OWN_LIMITS = {
    "AgentTimeoutError": "timeout",
    "ContextWindowExceededError": "truncated",
    "ContextLengthExceededError": "truncated",
    "OutputTokenExceededError": "truncated",
    "OutputLengthExceededError": "truncated",
}
_REFUSALS = ("AgentSafetyRefusalError", "ContentPolicyViolationError")
_GRADER_FAULTS = ("Verifier", "RewardFile", "AddTestsDir", "DownloadVerifierDir")


def _is_trial(folder: Path) -> bool:
    if result := optional_json(folder / "result.json"):
        return {"trial_name", "agent_info"} <= result.keys()
    return {"trial_name", "task"} <= optional_json(folder / "config.json").keys()


def trial_folders(folder: Path) -> list[Path]:
    return [folder] if _is_trial(folder) else [*filter(_is_trial, subfolders(folder))]


def read(job: Path, trials: list[Path]) -> Iterator[Record]:
    summary = optional_json(job / "result.json")
    planned, totals = summary.get("n_total_trials") or 0, dict(_totals(summary))
    note = f"The job {job.resolve().name} holds {len(trials)} of its {planned} planned trials."
    for trial in trials:
        result = optional_json(trial / "result.json")
        if result.get("schema_version", 1) > 1:
            raise BadInput(f"{trial} was saved by a Harbor newer than this Benchmaker; upgrade.")
        config = result.get("config") or optional_json(trial / "config.json")
        agent, task = config.get("agent") or {}, config.get("task") or {}
        # A finished trial may add its publisher's name, which an unfinished one does not know.
        name = Path(task.get("name") or task.get("path") or result["task_name"]).name
        info = (result.get("agent_info") or {}).get("model_info") or {}
        row = {"model": agent.get("model_name") or info.get("name"), **_spent(result)}
        row |= _ending(result, row) if result else {"status": "interrupted"}
        rewards = (result.get("verifier_result") or {}).get("rewards") or {}
        suite = result.get("source") or task.get("source") or ""
        yield Record(
            name,
            result.get("id") or identity(config),
            row | _texts(optional_json(trial / "agent" / "trajectory.json", lenient=True)),
            metrics={"reward": rewards.get("reward")} | rewards,
            traits={
                "agent": agent.get("name") or agent.get("import_path"),
                "skills": "+".join(Path(skill).name for skill in agent.get("skills") or []),
                "dataset": suite,
                **(agent.get("kwargs") or {}),
                "mcp_servers": agent.get("mcp_servers") or None,
                "instructions": config.get("extra_instructions")
                or config.get("extra_instruction_paths"),
            },
            suite=suite,
            question=name,
            revision=str(result.get("task_checksum") or ""),
            note=note if planned > len(trials) else "",
            totals=totals.get(trial.name),
            date=result.get("started_at"),
        )


def _totals(summary: dict[str, Any]) -> Iterator[tuple[str, Totals]]:
    """By each trial's name. A job has a mean for each agent, model and dataset."""
    for stats in ((summary.get("stats") or {}).get("evals") or {}).values():
        means = {name: mean for each in stats.get("metrics") or [] for name, mean in each.items()}
        totals = Totals("The mean in the job's result.json", {"reward": means.get("mean")} | means)
        groups = [*(stats.get("reward_stats") or {}).values(), stats.get("exception_stats") or {}]
        yield from ((name, totals) for each in groups for names in each.values() for name in names)


def _spent(result: dict[str, Any]) -> dict[str, Any]:
    steps = [result] if result.get("agent_result") else result.get("step_results") or [result]

    def summed(name: str) -> float | None:
        return total((step.get("agent_result") or {}).get(name) for step in steps)

    def seconds(timing: dict[str, Any]) -> float | None:
        if not (timing.get("started_at") and timing.get("finished_at")):
            return None
        start, end = (datetime.fromisoformat(timing[at]) for at in ("started_at", "finished_at"))
        return (end - start).total_seconds()

    read, cached = summed("n_input_tokens"), summed("n_cache_tokens")
    return {
        "input_tokens": None if read is None else read - (cached or 0),
        "cache_read_tokens": cached,
        "output_tokens": summed("n_output_tokens"),
        "cost_usd": summed("cost_usd"),
        "seconds": total(seconds(step.get("agent_execution") or {}) for step in steps),
    }


def _ending(result: dict[str, Any], spent: dict[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for step in [result, *(result.get("step_results") or [])]:
        if not (raised := step.get("exception_info")):
            continue
        kind = raised["exception_type"]
        row["error"] = f"{kind}: {raised.get('exception_message')}"
        # Older versions report an API's failure as a plain exit code, with no token written.
        worked = kind == "NonZeroAgentExitCodeError" and spent["output_tokens"]
        if kind in _OWN_LIMITS:
            row |= {"status": "budget_exhausted", "stop_reason": _OWN_LIMITS[kind]}
        elif kind in _REFUSALS:
            row["stop_reason"] = "refusal"
        elif kind == "CancelledError":
            return row | {"status": "interrupted"}
        elif not (worked or (raised.get("policy_override") or {}).get("has_valid_reward")):
            fault = "grader_error" if kind.startswith(_GRADER_FAULTS) else "infrastructure_error"
            return row | {"status": fault}
    return row


def _texts(trajectory: dict[str, Any]) -> dict[str, Any]:
    turns, spoken = [], {}
    steps = trajectory.get("steps") or []
    for step in steps:
        turns.append((step["source"], said := content(step.get("message"))))
        if said and (step["source"] == "agent" or step["source"] not in spoken):
            spoken[step["source"]] = said
        for call in step.get("tool_calls") or []:
            turns.append((call.get("function_name", "tool"), record.text(call.get("arguments"))))
        for seen in (step.get("observation") or {}).get("results") or []:
            turns.append(("result", content(seen.get("content"))))
    return {
        "prompt": spoken.get("user"),
        "answer": spoken.get("agent"),
        "turns": sum(step["source"] == "agent" for step in steps) or None,
        "transcript": record.transcript(turns),
    }
