"""What a step of validation has to say."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from benchmaker.errors import BadInput, suggestion
from benchmaker.spec.benchmark import Benchmark
from benchmaker.spec.task import Task
from benchmaker.words import counted, some


class Finding(NamedTuple):
    task: str | None
    text: str
    fails: bool = True  # otherwise it is advice

    def __str__(self) -> str:
        return f"{self.task}: {self.text}" if self.task else self.text


def named(benchmark: Benchmark, names: Collection[str]) -> tuple[Task, ...]:
    known = {task.id: task for task in benchmark.tasks}
    if unknown := [name for name in names if name not in known]:
        raise BadInput(f"There is no task `{unknown[0]}`; {suggestion(unknown[0], known)}")
    return tuple(known[name] for name in dict.fromkeys(names))


def remarks_on(tasks: Iterable[Task]) -> Iterator[str]:
    """Each thing that another tool's tasks have and that is not taken as it stands, said once."""
    where = defaultdict(list)
    for task in tasks:
        for remark in task.remarks:
            where[remark].append(task.id)
    for remark, names in where.items():
        yield f"In {counted(len(names), 'task')} ({some(names, 3)}): {remark}"


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit:,} more characters]"
