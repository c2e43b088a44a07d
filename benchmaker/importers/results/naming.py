"""Arms, task names and the score for other tools' records, which say none of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import combinations
from typing import Any, TypeVar

from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted
from benchmaker.importers.options import Options
from benchmaker.importers.own_results.values import score_of
from benchmaker.importers.results.record import Record, text
from benchmaker.spec.identity import identity
from benchmaker.table import SCORED, is_baseline_name

T = TypeVar("T")
_PRIVATE = re.compile(r"(?i)key|secret|password|auth|token|url|api_base")  # never in an arm's name


def spread(pairs: Iterable[tuple[Hashable, T]]) -> dict[Any, set[T]]:
    found = defaultdict(set)
    for group, value in pairs:
        found[group].add(value)
    return found


def varies(pairs: Iterable[tuple[Hashable, Hashable]]) -> bool:
    """Whether any group has more than one value."""
    return any(len(values) > 1 for values in spread(pairs).values())


def merge_suites(records: list[Record]) -> None:
    """Suites that ask the same questions are one suite under two names, as when each is an arm."""
    asked = spread((each.suite, (each.question, each.key)) for each in records if each.question)
    names: dict[str, str] = {}
    for first, second in combinations(sorted(asked), 2):
        if 2 * len(asked[first] & asked[second]) > min(len(asked[first]), len(asked[second])):
            names.setdefault(second, names.get(first, first))
    for each in records:
        each.suite = names.get(each.suite, each.suite)


def _word(trait: str, value: Any) -> str:
    """A setting as part of an arm's name."""
    thing = re.sub(r"^(with|use|enable)_", "", trait)
    if value is None or value is False or value in ("", [], {}):
        return f"no_{thing}"
    if value is True:
        return thing
    if isinstance(value, int | float):
        return f"{trait}={value}"
    short = isinstance(value, str) and len(value) <= 60 and value.isprintable()
    return text(value) if short and not _PRIVATE.search(trait) else f"{trait} {identity(value)[:6]}"


def _by_traits(records: list[Record], group: Callable[[Record], Hashable]) -> list[str] | None:
    """Names from the fewest traits that tell apart all conditions within a group."""
    kinds = {(group(each), id(each.traits)): each.traits for each in records}
    words = {kind: {n: _word(n, v) for n, v in traits.items()} for kind, traits in kinds.items()}
    telling: list[str] = []
    for trait in dict.fromkeys(name for traits in kinds.values() for name in traits):
        if varies(
            ((kind[0], *map(said.get, telling)), said.get(trait, _word(trait, None)))
            for kind, said in words.items()
        ):
            telling.append(trait)
    names = {
        kind: ", ".join(said[t] for t in telling if t in said) or _word(telling[0], None)
        for kind, said in words.items()
        if telling
    }
    return [names[group(each), id(each.traits)] for each in records] if telling else None


def _by_trail(records: list[Record]) -> list[str] | None:
    """Names from files or folders such as `bare/` and `skill/`, where each holds one condition."""
    for depth in range(min(len(each.trail) for each in records)):
        names = [each.trail[depth] for each in records]
        if len(set(names)) > 1 and any(map(is_baseline_name, set(names))):
            break
    else:
        return None
    return None if _by_traits(records, lambda each: (each.trail[depth], *_cell(each))) else names


def _cell(record: Record) -> tuple[Any, str]:
    return record.row.get("model"), record.suite


def arms(records: list[Record], *, labelled: bool) -> list[str]:
    """Each record's arm, from what differs between the records."""
    if found := _by_trail(records) or _by_traits(records, _cell):
        return found
    if varies((_cell(each), each.trail[1]) for each in records):
        return [each.trail[1] for each in records]
    models = [each.row.get("model") for each in records]
    if not labelled and len(set(models)) > 1 and all(models):
        return list(map(str, models))
    return [records[0].trail[1]] * len(records)


def name_tasks(records: list[Record], arm_names: list[str]) -> list[str]:
    """Make `task` pair the same question across arms. Returns notes on how."""
    if varies((arm, each.suite) for each, arm in zip(records, arm_names, strict=True)):
        for each in records:
            each.task, each.row["category"] = f"{each.suite}/{each.task}", each.suite
    asked = [(each, arm) for each, arm in zip(records, arm_names, strict=True) if each.question]
    questions = spread((each.task, each.question) for each, _ in asked)
    unsteady = [(each, arm) for each, arm in asked if len(questions[each.task]) > 1]
    if not unsteady:
        return []
    if varies((each.question, arm) for each, arm in unsteady) or varies(
        ((each.task, arm), each.question) for each, arm in unsteady
    ):
        tasks = spread((each.question, each.task) for each, _ in asked)
        moved = {each.question for each, _ in unsteady}
        for each, _ in asked:
            if each.question in moved:
                each.task = f"{min(tasks[each.question])} #{each.question[:6]}"
        return ["One id stood for several questions, so tasks were paired by what they ask."]
    # Each arm words the task in its own way, which may well be what is measured.
    for task, keys in spread((each.task, each.key) for each, _ in unsteady).items():
        if len(keys) > 1:
            places = sorted({each.place for each, _ in unsteady if each.task == task})
            raise BadInput(
                f"Task {quoted([task])} has another question and another answer in each of "
                f"{', '.join(places[:2])}; run the arms on the same tasks, with fixed ids."
            )
    return ["The arms' inputs differ, so tasks were paired by their ids alone."]


# Which of a tool's metrics is the score: the same one in every arm.

_REVERSED = " (lower is better)"


def score(records: list[Record], options: Options) -> list[str]:
    """Give each record its score and status. Returns notes on the choice."""
    suites: dict[str, list[Record]] = {}
    for each in records:
        suites.setdefault(each.suite, []).append(each)
    offered = {suite: _offered(members) for suite, members in suites.items()}
    everything = [*dict.fromkeys(name for names in offered.values() for name in names)]
    if options.metric and not _matching(everything, options.metric):
        raise BadInput(
            f"{records[0].place} has no metric {quoted([options.metric])}; "
            f"choose from {quoted(everything) or 'none, as nothing was scored'}."
        )
    notes = []
    for suite, members in suites.items():
        asked = _matching(offered[suite], options.metric or "")
        metric = asked[0] if asked else _default(members, offered[suite], options)
        for each in members:
            _apply(each, metric, options)
        if others := [name for name in offered[suite] if name != metric]:
            notes.append(
                f"The score is {quoted([metric])}; `--metric` can choose {quoted(others)}."
            )
    return notes


def _offered(records: list[Record]) -> list[str]:
    """The metrics that every scored file has."""
    names = dict.fromkeys(name for each in records for name in each.metrics)
    files = spread((each.place, name) for each in records for name in each.metrics)
    common = [name for name in names if all(name in found for found in files.values())]
    if names and not common:
        told = "; ".join(f"{place} has {quoted(sorted(found))}" for place, found in files.items())
        raise BadInput(f"The sources share no metric ({told[:600]}); score them all the same way.")
    return common


def _matching(names: list[str], wanted: str) -> list[str]:
    """`exact_match,strict-match` also answers to either half, and `judge.tone` to `tone`."""
    parts = [n for n in names if wanted in n.removesuffix(_REVERSED).replace(".", ",").split(",")]
    return [name for name in names if wanted in (name, name.removesuffix(_REVERSED))] or parts


def _default(records: list[Record], names: list[str], options: Options) -> str:
    def fits(name: str, options: Options = options) -> bool:
        try:
            for each in records:
                _score(each, name, options)
        except BadInput:
            return False
        return True

    # A perplexity or a word count may come first. Where nothing fits, the first says why.
    fitting = [name for name in names if fits(name)] or names or [""]
    # A scale was given for the metric that needs one.
    return fitting[0] if options.scale == (0, 1) else min(fitting, key=lambda n: fits(n, Options()))


def _score(record: Record, metric: str, options: Options) -> float | None:
    if record.row.get("status", "completed") not in SCORED:
        return None
    if metric.endswith(_REVERSED) and options.scale[0] < options.scale[1]:
        raise BadInput(f"{record.place}: for {quoted([metric])}, give a scale such as `1..0`.")
    place = f"{record.place}, task {quoted([record.task])}, metric {quoted([metric])}"
    return score_of(record.metrics.get(metric), options.scale, place)


def _apply(record: Record, metric: str, options: Options) -> None:
    row = record.row
    row["score"], row["source_metric"] = _score(record, metric, options), metric or None
    if row.setdefault("status", "completed") in SCORED and row["score"] is None:
        row["status"] = "grader_error"
        # A metric that only some tasks have says nothing about the others.
        record.unasked = bool(options.metric and record.metrics and metric not in record.metrics)
    if metric != next(iter(record.metrics), None):
        row.pop("success", None)  # the tool's own verdict belongs to its own score
