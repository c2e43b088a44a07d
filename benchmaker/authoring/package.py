"""A frozen benchmark and its pilots in writing, for someone who is allowed to see the keys."""

from typing import Any

import yaml

from benchmaker.evidence.findings import clipped
from benchmaker.evidence.leaks import secrets_of, texts_in
from benchmaker.evidence.recorded import RecordedBenchmark
from benchmaker.spec.arm import Arm
from benchmaker.spec.task import Task

_KEYS = {"checks", "dimensions", "rubric", "statements", "expected_output", "controls"}


class _Readable(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Readable, sort_keys=False, allow_unicode=True, width=100)


def _within(room: int, parts: dict[str, Any]) -> str:
    """Each part gets an equal share of what the shorter ones leave, so none is crowded out."""
    texts = {name: as_yaml({name: part}) for name, part in parts.items() if part}
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        texts[name] = clipped(texts[name].rstrip(), max(0, room) // (len(texts) - done))
        room -= len(texts[name])
    return "\n".join(texts.values())


def task_in_full(task: Task, room: int) -> str:
    files = (task.workspace and task.workspace.files) or task.attachments
    keys = task.model_dump(mode="json", include=_KEYS, exclude_defaults=True, by_alias=True)
    given = {"system": task.system, "prompt": task.messages[0], "follow-ups": [*task.messages[1:]]}
    private = {name: text for name, _, text in secrets_of(task).files}
    parts = {**given, "files": files and texts_in(files), **keys, "withheld files": private}
    return _within(room, parts)


def pilots_by_task(recorded: RecordedBenchmark) -> dict[str | None, list[Any]]:
    found: dict[str | None, list[Any]] = {name: [] for name in recorded.versions}
    for pilot in recorded.pilots.pilots:
        for name, tried in recorded.tried_by(pilot).items():
            told = tried.model_dump(exclude={"version", "answer"}, exclude_none=True)
            found[name].append({"pilot": pilot.model, **told, "worst answer": tried.answer})
    for issue in recorded.current(recorded.pilots.findings):
        found[issue.task].append({"finding": issue.kind, "reason": issue.text})
    return found


def _arm_in_full(arm: Arm) -> str:
    texts = [*(skill.text for skill in arm.skills), arm.system]
    texts += [arm.prompt.text] if arm.prompt else []
    return "\n\n".join(filter(None, texts))


def design_in_full(recorded: RecordedBenchmark, room: int) -> str:
    benchmark = recorded.benchmark
    arms = {
        name: _arm_in_full(arm) or benchmark.given.arms[name].settings()
        for name, arm in benchmark.arms.items()
    }
    tasks = [
        {
            **task.model_dump(include={"id", "category", "group", "split"}, exclude_none=True),
            "weight": task.weight,
            "prompt": clipped(task.messages[0], 300),
        }
        for task in benchmark.tasks
    ]
    pilot = [str(issue) for issue in recorded.current(recorded.pilots.findings)]
    design = recorded.design.model_dump() | {"number of tasks": len(tasks)}
    return _within(room, {**design, "arms": arms, "tasks": tasks, "pilot's findings": pilot})
