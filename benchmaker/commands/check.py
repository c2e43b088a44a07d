"""`benchmaker check`."""

import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from benchmaker.errors import BadInput
from benchmaker.options import (
    Argument,
    BenchmarkLike,
    Names,
    Option,
    PathLike,
    Tasks,
    names,
    refuse_outside,
    targets,
)
from benchmaker.outcome import BAD_INPUT, FAILED, OK, Outcome, harmless, worst
from benchmaker.report.folders import benchmarks_among
from benchmaker.startup import without_collecting_garbage
from benchmaker.words import counted

if TYPE_CHECKING:
    from benchmaker.evidence import check as checks
    from benchmaker.evidence.findings import Finding

_SHOWN = 100  # findings of each kind


class Check(Outcome):
    findings: "Sequence[Finding]" = ()  # the failures, and the advice


class Prompts(Check):
    def show(self) -> None:
        """A file or a pipe gets every character, and a terminal none that could steer it."""
        text = "\n".join(self.lines)
        print(harmless(text.expandtabs()) if sys.stdout.isatty() else text)


def check(
    benchmark: Annotated[
        BenchmarkLike | Sequence[PathLike],
        Argument("BENCHMARK", "Each benchmark.yaml, or its folder."),
    ],
    *,
    task: Tasks = None,
    tries: Annotated[
        int | None, Option("N", "Gradings of a repo's solution, to find flaky tests.")
    ] = None,
    prompt: Annotated[
        str | None, Option("TASK", "Only print what each arm is sent for this task, in full.")
    ] = None,
) -> Check:
    """Validate benchmarks, self-test their graders, and list what is sent. Spends nothing.

    With `prompt`, a task's id, only give what each arm is sent for that task, in full.
    Several benchmarks, or a glob, are checked in turn.
    """
    refuse_outside("--tries", tries, 1)
    if isinstance(benchmark, Mapping):
        return _check_one(benchmark, task, tries, prompt)
    if len(paths := targets(benchmark, "benchmark")) == 1:
        return _check_one(paths[0], task, tries, prompt)
    if task or prompt is not None:
        raise BadInput("--task and --prompt: are for one benchmark; name only that one.")
    return _check_each(benchmarks_among(paths), tries)


def _check_each(paths: list[Path], tries: int | None) -> Check:
    lines: list[str] = []
    checked = {}
    for path in paths:
        try:
            checked[path] = _check_one(path, None, tries, None)
        except (BadInput, OSError) as error:
            checked[path] = Check(lines=[f"Error: {error}"], status=BAD_INPUT)
        lines += [f"===== {path}", *checked[path].lines, ""]
    failed = [str(path) for path, one in checked.items() if not one]
    lines.append(f"{len(paths) - len(failed):,} of {counted(len(paths), 'benchmark')} passed.")
    return Check(
        lines=[*lines, *(f"FAIL    {path}" for path in failed)],
        status=worst([one.status for one in checked.values()]),
        findings=[finding for one in checked.values() for finding in one.findings],
    )


def _check_one(
    benchmark: BenchmarkLike, task: Names, tries: int | None, prompt: str | None
) -> Check:
    from benchmaker.evidence import check as checks
    from benchmaker.studies.sent import prompts_in_full, what_is_sent
    from benchmaker.written import read_either, read_recorded

    if prompt is not None:
        return Prompts(lines=list(prompts_in_full(read_either(benchmark), prompt)))
    is_dict = isinstance(benchmark, Mapping)
    again = "check it again" if is_dict else f"`benchmaker check {shlex.quote(str(benchmark))}`"
    try:
        with without_collecting_garbage():
            recorded = read_recorded(benchmark)
            checked = checks.check(recorded.benchmark, names(task), tries)
            step = "give it to `benchmaker.run`." if is_dict else recorded.next_step()
            step = f"{again}, on every task." if task else step
    except BadInput as error:
        raise BadInput(f"{error}\nNext: mend that, then {again}.") from None
    step = f"mend what failed, then {again}." if checked.failures else step
    return Check(
        lines=[*what_is_sent(recorded.benchmark), *findings_in_words(checked), f"Next: {step}"],
        status=FAILED if checked.failures else OK,
        findings=checked.findings,
    )


def findings_in_words(checked: "checks.Checked") -> Iterator[str]:
    advice = [finding for finding in checked.findings if not finding.fails]
    yield from (f"advice  {finding}" for finding in advice[-_SHOWN:])
    yield from (f"FAIL    {finding}" for finding in checked.failures[:_SHOWN])
    scored = counted(checked.scored, "control")
    failures = counted(len(checked.failures), "failure")
    failures += f", of which the first {_SHOWN} are shown" if len(checked.failures) > _SHOWN else ""
    yield f"{counted(checked.tasks, 'task')}, {scored} scored, {failures}."
