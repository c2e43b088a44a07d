"""BenchFlow's job folders: `<job>/<rollout>/result.json`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmaker.importers.files import json_lines, optional_json, subfolders
from benchmaker.importers.results import record
from benchmaker.importers.results.record import Record, Totals, total
from benchmaker.spec.identity import identity

NAME = "BenchFlow"
_RETRIED = "Rollouts that ended in a fault and were run again count as attempts, not as trials."


def _is_rollout(folder: Path) -> bool:
    if result := optional_json(folder / "result.json"):
        return {"task_name", "rewards", "agent"} <= result.keys()
    return {"task_path", "agent"} <= optional_json(folder / "config.json").keys()


def trial_folders(folder: Path) -> list[Path]:
    return [folder] if _is_rollout(folder) else [*filter(_is_rollout, subfolders(folder))]


def read(job: Path, rollouts: list[Path]) -> Iterator[Record]:
    summary = optional_json(job / "summary.json", lenient=True)
    passes = summary.get("passed", 0) / summary["total"] if summary.get("total") else None
    totals = Totals(
        "The total in the job's summary.json", {"reward": summary.get("mean_reward", passes)}
    )
    launches = defaultdict(list)
    for rollout in rollouts:
        result = optional_json(rollout / "result.json") or optional_json(rollout / "config.json")
        if result.get("purpose", "task") == "task":
            found = _record(rollout, result)
            found.totals = totals
            launches[identity(found.task, found.row.get("model"), found.traits)].append(
                (str(result.get("started_at")), found)
            )
    for timed in launches.values():
        # A job retries a fault in a new folder. That is another attempt at the same trial.
        faults: list[Record] = []
        for position, (_, found) in enumerate(sorted(timed, key=lambda pair: pair[0]), 1):
            if found.row["status"].endswith(("_error", "interrupted")) and position < len(timed):
                faults.append(found)
                continue
            costs = [attempt.row.get("cost_usd") for attempt in [*faults, found]]
            found.row |= {"attempts": len(costs), "unpriced_attempts": costs.count(None)}
            found.row["cost_usd"] = total(costs)
            found.note = _RETRIED if faults else ""
            faults.clear()
            yield found


def _record(rollout: Path, result: dict[str, Any]) -> Record:
    rewards, used = result.get("rewards") or {}, result.get("agent_result") or {}
    if (scoring := result.get("scoring")) and scoring.get("status") != "complete":
        rewards = {}
    error = result.get("error") or ""
    timed_out = result.get("error_category") == "timeout" or "wall-clock budget" in error
    timed_out = timed_out or result.get("timed_out")
    if "rewards" not in result:
        status = "interrupted"
    elif error or timed_out:
        status = "budget_exhausted" if timed_out else "infrastructure_error"
    else:
        status = "completed" if rewards else "grader_error"
    mode, skills_used = result.get("skill_mode"), result.get("n_skill_invocations")
    timing = result.get("timing") or {}
    row: dict[str, Any] = {
        "model": result.get("model") or None,
        "status": status,
        "stop_reason": "timeout" if timed_out else None,
        "error": error or result.get("verifier_error"),
        "cost_usd": used.get("cost_usd"),
        "output_tokens": used.get("n_output_tokens"),
        "cache_read_tokens": used.get("n_cache_read_tokens"),
        "cache_write_tokens": used.get("n_cache_creation_tokens"),
        "total_tokens": used.get("total_tokens"),
        "seconds": timing.get("agent_execution"),
        "activated": skills_used if mode == "with-skill" else None,
        "transcript": record.transcript(_turns(rollout / "trajectory" / "acp_trajectory.jsonl")),
    }
    # Providers differ on whether the input count includes the cache; the total does not.
    others = total(row[f"{kind}_tokens"] for kind in ("output", "cache_read", "cache_write"))
    known = row["total_tokens"] and others is not None
    row["input_tokens"] = row["total_tokens"] - others if known else used.get("n_input_tokens")
    return Record(
        result.get("task_name") or Path(result["task_path"]).name,
        identity(rollout.resolve().name, result.get("started_at")),
        row,
        metrics={"reward": rewards.get("reward")}
        | {name: value for name, value in rewards.items() if isinstance(value, int | float)},
        traits={"skill_mode": mode, "agent": result["agent"]},
    )


def _turns(path: Path) -> Iterator[tuple[str, str]]:
    try:
        for _, event in json_lines(path):
            said = event.get("text") or event.get("title", "")
            yield event.get("type", "event"), record.text(said)
    except (FileNotFoundError, ValueError):
        return  # a rollout that was cut short has no trajectory, or half a line of it
