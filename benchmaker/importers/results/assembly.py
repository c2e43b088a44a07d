"""Other tools' records, from all sources together, as trials: their score, arms and task names."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import combinations
from statistics import fmean
from typing import Any, TypeVar

import pandas as pd

from benchmaker import table
from benchmaker.errors import BadInput
from benchmaker.importers.files import quoted
from benchmaker.importers.options import Options
from benchmaker.importers.own_results.values import score_of
from benchmaker.importers.results.combine import relabel
from benchmaker.importers.results.record import ROUNDING, Record, Totals, text
from benchmaker.spec.identity import identity
from benchmaker.table import SCORED, is_baseline_name
from benchmaker.words import counted

T = TypeVar("T")
_PRIVATE = re.compile(r"(?i)key|secret|password|auth|token|url|api_base")  # never in an arm's name
_REVERSED = " (lower is better)"


def assemble(records: list[Record], options: Options) -> pd.DataFrame:
    notes = [each.note for each in records if each.note]
    for each in records:
        if options.model:
            each.row.setdefault("model", options.model)
    _merge_suites(records)
    notes += _choose_scores(records, options)
    records = _with_arms(records, notes)
    _disclose(records, options)
    if not options.independent:
        records = _once(records, notes)
    notes += _name_tasks(records)
    asked = {each.task for each in records if not each.unasked}
    if left := len({each.task for each in records} - asked):
        notes.append(f"{left} tasks were left out, as no arm was graded on them.")
    records = [each for each in records if each.task in asked]
    if not records:
        raise BadInput("No task in these sources was run; there is nothing to report on.")
    records.sort(key=lambda each: (each.place, each.row.get("repeat") or 0))
    repeats: Counter[object] = Counter()
    for each in records:
        repeats[cell := (each.row.get("model"), each.row["arm"], each.task)] += 1
        each.row |= {"task": each.task, "repeat": repeats[cell]}
    trials = pd.DataFrame([each.row for each in records])
    table.describe(trials, notes=notes, dated=_last_date(records))
    return trials


def _last_date(records: list[Record]) -> str | None:
    dates = [
        pd.to_datetime(date, unit="s", utc=True, errors="coerce")
        if isinstance(date, int | float)
        else pd.to_datetime(date, format="ISO8601", utc=True, errors="coerce")
        for date in {each.date for each in records if isinstance(each.date, str | int | float)}
    ]
    return max((date.floor("s").isoformat() for date in dates if pd.notna(date)), default=None)


def _with_arms(records: list[Record], notes: list[str]) -> list[Record]:
    groups = _grouped(records, lambda each: each.label and (each.label, each.trail[:2]))
    for members in groups.values():
        label = members[0].label
        arms = _arm_names(members, labelled=bool(label))
        models = [each.row.get("model") for each in members]
        renamed = relabel(set(zip(models, arms, strict=True)), label, members[0].trail[1], notes)
        for each, arm in zip(members, arms, strict=True):
            each.row["arm"] = renamed.get(arm)
            if label:
                each.row.pop("is_baseline", None)
    pooled = [each for each in records if each.revision and not each.label]
    if _varies(((each.row["arm"], each.suite, each.task), each.revision) for each in pooled):
        raise BadInput(
            "These jobs ran different versions of their tasks, perhaps with and without a skill; "
            "say which job is which arm, as in `bare=JOB skill=JOB`."
        )
    return [each for each in records if each.row["arm"]]


def _once(records: list[Record], notes: list[str]) -> list[Record]:
    """Leave out copies: a log beside its retry or its export, and a cache's replays."""
    kept: dict[tuple[str, str | None], Record] = {}
    for each in sorted(records, key=lambda each: (each.row["score"] is not None, each.place)):
        kept[each.origin, each.label] = each
    _refuse_one_run_as_two_arms(list(kept.values()))
    replies, chosen = set(), set()
    for each in sorted(kept.values(), key=lambda each: each.replayed):
        if not (each.replayed and (each.reply, each.row["arm"]) in replies):
            replies.add((each.reply, each.row["arm"]))
            chosen.add(id(each))
    found = [each for each in records if id(each) in chosen]
    if copies := len(records) - len(found):
        notes.append(
            f"{copies} results were left out as copies of others, or as faults that were retried."
        )
    return found


def _refuse_one_run_as_two_arms(records: list[Record]) -> None:
    results = _spread((e.row["arm"], (e.origin, e.row["score"])) for e in records)
    for arm, found in results.items():
        if others := [name for name in results if name != arm and results[name] >= found]:
            raise BadInput(
                f"The arms `{arm}` and `{others[0]}` hold the very same trials; check their "
                "paths, or pass `--independent` if that is meant."
            )


def _grouped(records: Iterable[Record], key: Callable[[Record], T]) -> dict[T, list[Record]]:
    groups = defaultdict(list)
    for each in records:
        groups[key(each)].append(each)
    return groups


def _spread(pairs: Iterable[tuple[Hashable, T]]) -> dict[Any, set[T]]:
    found = defaultdict(set)
    for group, value in pairs:
        found[group].add(value)
    return found


def _varies(pairs: Iterable[tuple[Hashable, Hashable]]) -> bool:
    """Whether any group has more than one value."""
    return any(len(values) > 1 for values in _spread(pairs).values())


def _merge_suites(records: list[Record]) -> None:
    """Suites that ask the same questions are one suite under two names, as when each is an arm."""
    asked = _spread((each.suite, (each.question, each.key)) for each in records if each.question)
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
        if _varies(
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


def _arm_names(records: list[Record], *, labelled: bool) -> list[str]:
    """Each record's arm, from what differs between the records."""
    if found := _by_trail(records) or _by_traits(records, _cell):
        return found
    if _varies((_cell(each), each.trail[1]) for each in records):
        return [each.trail[1] for each in records]
    models = [each.row.get("model") for each in records]
    if not labelled and len(set(models)) > 1 and all(models):
        return list(map(str, models))
    return [records[0].trail[1]] * len(records)


def _name_tasks(records: list[Record]) -> list[str]:
    """Make `task` pair the same question across arms. Returns notes on how."""
    if _varies((each.row["arm"], each.suite) for each in records):
        for each in records:
            each.task, each.row["category"] = f"{each.suite}/{each.task}", each.suite
    asked = [each for each in records if each.question]
    questions = _spread((each.task, each.question) for each in asked)
    if not (unsteady := [each for each in asked if len(questions[each.task]) > 1]):
        return []
    in_several_arms = _varies((each.question, each.row["arm"]) for each in unsteady)
    if in_several_arms or _varies(((e.task, e.row["arm"]), e.question) for e in unsteady):
        tasks = _spread((each.question, each.task) for each in asked)
        moved = {each.question for each in unsteady}
        for each in asked:
            if each.question in moved:
                each.task = f"{min(tasks[each.question])} #{each.question[:6]}"
        return ["One id stood for several questions, so tasks were paired by what they ask."]
    # Each arm words the task in its own way, which may well be what is measured.
    for task, keys in _spread((each.task, each.key) for each in unsteady).items():
        if len(keys) > 1:
            places = sorted({each.place for each in unsteady if each.task == task})
            raise BadInput(
                f"Task {quoted([task])} has another question and another answer in each of "
                f"{', '.join(places[:2])}; run the arms on the same tasks, with fixed ids."
            )
    return ["The arms' inputs differ, so tasks were paired by their ids alone."]


# Which of a tool's metrics is the score: the same one in every arm.


def _choose_scores(records: list[Record], options: Options) -> list[str]:
    """Give each record its score and status. Returns notes on the choice."""
    suites = _grouped(records, lambda each: each.suite)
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
    files = _spread((each.place, name) for each in records for name in each.metrics)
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


# Where our figure differs from the total that the tool stored, and that its user has seen.


def _disclose(records: list[Record], options: Options) -> None:
    """Put a sentence on the trials of each total that differs. They are scored, and have arms."""
    groups = _grouped(records, lambda each: (each.totals, each.row["arm"]))
    for (totals, arm), members in groups.items():
        once = list({each.origin: each for each in members}.values())
        if sentence := totals and _difference(totals, arm, once, options):
            for each in members:
                each.row["disclosed"] = sentence


def _difference(totals: Totals, arm: str, records: list[Record], options: Options) -> str | None:
    stated = totals.means.get(metric := records[0].row["source_metric"])
    tasks = defaultdict(list)
    for each in records:
        if each.row["score"] is not None:
            tasks[each.task, each.question].append(each.row["score"])
    if not tasks or not isinstance(stated, int | float):
        return None
    worst, best = options.scale
    theirs, ours = (stated - worst) / (best - worst), fmean(map(fmean, tasks.values()))
    if not abs(theirs - ours) > ROUNDING:
        return None
    if unscored := sum(each.row["score"] is None and not each.unasked for each in records):
        why = f"This report leaves out {counted(unscored, 'trial')} with no score."
    else:
        why = totals.reasons.get(metric, "This report takes the mean over tasks of those trials.")
    return (
        f"{totals.name} is {theirs:.1%} for {quoted([arm])}, where its trials give "
        f"{ours:.1%}. {why}"
    )
