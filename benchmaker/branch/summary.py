"""What a branch's measurements show, for the terminal and as Markdown for a pull request."""

from collections.abc import Iterator, Sequence

from benchmaker.branch.measuring import Finding
from benchmaker.outcome import FAILED, OK
from benchmaker.report import markdown
from benchmaker.report.scrubbing import scrub
from benchmaker.words import by_metric, counted, dollars, printable, shortened, some

_WORDS = {"inconclusive": "not settled", "withheld": "no verdict", "mixed": "worse in part"}
_WHAT = {"triggers": "triggers", "new tasks": "new tasks", "new skill": "against the baseline"}
_MOST_NAMED, _LONGEST = 8, 600
Notes = Sequence[tuple[str, str]]  # each with the name of its benchmark


def headline(findings: Sequence[Finding], benchmarks: int) -> str:
    if not findings:
        return f"Nothing was measured, as none of {counted(benchmarks, 'benchmark')} is affected."
    worse = {one.name for one in findings if one.status == FAILED}
    unfinished = {one.name for one in findings if one.status not in (OK, FAILED)}
    said = (
        f"{counted(len(worse), 'skill')} got worse." if worse else "Nothing was shown to be worse."
    )
    if unfinished:
        rest = f"{counted(len(unfinished), 'skill')} could not be measured in full."
        said = f"{said} {rest}" if worse else rest
    return said


def lines(findings: Sequence[Finding], notes: Notes, benchmarks: int) -> Iterator[str]:
    for one in _worst_first(findings):
        yield printable(f"{_title(one, findings)}: {_WORDS.get(one.word, one.word)}. {one.said}")
        yield from (printable(f"  {line}") for line in _details(one))
    yield from (printable(f"{name}: {note}") for name, note in notes)
    yield f"{headline(findings, benchmarks)} {_paid(findings)}".strip()


def as_markdown(findings: Sequence[Finding], notes: Notes, benchmarks: int, commit: str) -> str:
    """It holds no answer, no held-out task's name, and no key or local path."""
    page = [f"### Benchmaker: {headline(findings, benchmarks)}", ""]
    findings = _worst_first(findings)
    if findings:
        heads = ["Skill", "Result", "Change, points (interval)", "Fixed", "Broke", "Cost"]
        page += [markdown.row(heads), "|---|---|---|--:|--:|--:|"]
        page += [*(_row(one, findings) for one in findings), ""]
    for one in findings:
        is_in_the_table = one.status == OK and one.word != "new"
        said = [*([] if is_in_the_table else [one.said]), *_details(one)]
        page.append(f"- **{_text(_title(one, findings))}**: {' '.join(map(_text, said))}")
    page += [f"- **{_text(name)}**: {_text(note)}" for name, note in notes]
    allowed = "The intervals allow for every comparison here. " if len(findings) > 1 else ""
    page += ["", f"The base is {commit[:10]}. {allowed}{_text(_paid(findings))}".strip(), ""]
    return "\n".join(page)


def _row(one: Finding, findings: Sequence[Finding]) -> str:
    word, change = _WORDS.get(one.word, one.word), markdown.points(one.change)
    if one.low is not None:
        change += f" ({markdown.points(one.low)} to {markdown.points(one.high)})"
    is_compared = one.change is not None and one.word != "new"
    counts = [f"{len(tasks):,}" if is_compared else "–" for tasks in (one.fixed, one.broken)]
    word = word if one.status == OK else f"**{word}**"
    cost = _text(dollars(one.cost_usd))
    return markdown.row([_text(_title(one, findings)), word, change, *counts, cost])


def _details(one: Finding) -> Iterator[str]:
    for verb, tasks in (("Broke", one.broken), ("Fixed", one.fixed)):
        if tasks:
            yield f"{verb}: {some((shortened(task, 60) for task in tasks), _MOST_NAMED)}."
    if one.status == OK and one.word != "new":
        if one.broken:
            yield "That could be chance; more repeats would tell."
        if one.detectable is None:
            yield "It is too small to show any fall; add tasks or repeats."
        else:
            yield f"A fall of under {100 * one.detectable:.0f} points might not have been seen."
    yield from one.notes


def _title(one: Finding, findings: Sequence[Finding]) -> str:
    has_others = len({each.model for each in findings} - {None}) > 1
    parts = [_WHAT.get(one.kind), has_others and one.model, by_metric(one.metric).strip(" ()")]
    which = ", ".join(part for part in parts if part)
    return f"{one.name} ({which})" if which else one.name


def _worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda one: (one.status != FAILED, one.status == OK, one.name))


def _paid(findings: Sequence[Finding]) -> str:
    return f"This cost {dollars(sum(one.cost_usd for one in findings))}." if findings else ""


def _text(given: str) -> str:
    return markdown.text(shortened(" ".join(scrub(given).split()), _LONGEST))
