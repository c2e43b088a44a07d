"""From the sources that a user names, whichever tool wrote them, to one trials table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from benchmaker import table
from benchmaker.errors import BadInput
from benchmaker.importers import benchflow, harbor, inspect_ai, lm_eval, swebench
from benchmaker.importers.files import json_lines, quoted, read_json, reading, subfolders
from benchmaker.importers.options import Options
from benchmaker.importers.own_results import mapping
from benchmaker.importers.plugin_evals import results as plugin_evals
from benchmaker.importers.promptfoo import results as promptfoo
from benchmaker.importers.results import assembly, combine
from benchmaker.importers.results.record import Record
from benchmaker.importers.skill_creator import results, summary
from benchmaker.importers.source import Source, parse

MAX_DEPTH = 5  # of folders searched below a source
_OF_FILES = (inspect_ai, promptfoo, lm_eval, swebench, summary, plugin_evals)
_OF_FOLDERS = (harbor, benchflow, results)
_OF_TABLES = {"columns", "arms", "scored", "where", "sheet", "encoding"}
TOOLS = ", ".join(dict.fromkeys(tool.NAME for tool in (*_OF_FILES, *_OF_FOLDERS)))

Found = Iterator[tuple[str, Path, list[Record]]]


def load(sources: Sequence[str | Path | pd.DataFrame], options: dict[str, Any]) -> pd.DataFrame:
    settings = Options.of(options)
    given = [sources] if isinstance(sources, str | Path | pd.DataFrame) else list(sources)
    if not given:
        raise BadInput("No source was given; name a run, a table or another tool's results.")
    files = [parse(each) for each in given if not isinstance(each, pd.DataFrame)]
    names = _names([each.path for each in files])
    records: dict[str, list[Record]] = {}  # by tool
    tables = []  # and runs
    for source in files:
        if found := not source.is_run and _records_of(source, names[source.path]):
            records.setdefault(found[0], []).extend(found[1])
        else:
            tables.append(source)
    alone = len(given) == 1
    parts = _tables(tables, names, settings, alone=alone)
    for number, frame in enumerate(given, 1):
        if isinstance(frame, pd.DataFrame):
            place = "The DataFrame" if alone else f"DataFrame {number}"
            part = _finish(mapping.adopt(frame, settings, place), place, settings, alone=alone)
            parts.append((place, part))
    if not parts and (unused := _OF_TABLES & settings.model_dump(exclude_defaults=True).keys()):
        raise BadInput(f"The option {quoted(sorted(unused))} is for tables, and no source is one.")
    for tool, members in records.items():
        part = assembly.assemble(members, settings)
        table.describe(part, source=tool)
        parts.append((f"the results of {tool}", table.conform(part)))
    trials = combine.combine(parts, settings)
    about = table.about(trials)
    table.describe(trials, notes=[*dict.fromkeys(about.get("notes", []))])
    if files and not about.get("name"):
        titles = [*dict.fromkeys(each.label or names[each.path] for each in files)]
        about["name"] = ", ".join(titles[:4]) + (", …" if titles[4:] else "")
    return trials


def _tables(
    sources: list[Source], names: dict[Path, str], options: Options, *, alone: bool
) -> list[tuple[str, pd.DataFrame]]:
    parts = []
    taken: dict[tuple[Path, str | None], Source] = {}
    for source in sources:
        name = names[source.path]
        part = _finish(_read(source, options), name, options, alone=alone)
        arms = set(part.arm.unique())
        for arm in [source.label] if source.label in arms and len(arms) > 1 else arms:
            earlier = taken.setdefault((source.path.resolve(), arm), source)
            if earlier is not source and not options.independent:
                raise BadInput(
                    f"{earlier} and {source} are the same trials, which would count twice; "
                    "check the paths."
                )
        if source.label:
            part = combine.labelled(part, source.label, name)
        parts.append((str(source.path), part))
    return parts


def _names(paths: list[Path]) -> dict[Path, str]:
    """A short name for each path, which shows no more of this machine than tells them apart."""
    parts = {
        path: (full if path.is_dir() else full.with_suffix("")).parts[1:]
        for path in paths
        for full in [path.resolve()]
    }
    for depth in range(1, max(map(len, parts.values()), default=0) + 1):
        names = {path: found[-depth:][0] for path, found in parts.items()}
        if len(set(names.values())) == len(set(parts.values())):
            return names
    return {path: "/".join(found[-2:]) for path, found in parts.items()}


def _read(source: Source, options: Options) -> pd.DataFrame:
    path = source.path
    if source.is_run:
        from benchmaker.runner.export import read_run

        trials = read_run(path)
        if options.metric or options.columns or options.scored or options.where:
            return mapping.adopt(trials, options, str(path))
        return trials
    if path.is_dir() and not (path := path / "trials.csv").is_file():
        raise BadInput(
            f"{source.path} is not a run, and holds no results of {TOOLS}. "
            "Name a table by its file; of SWE-bench, give the report of the whole run."
        )
    return mapping.read(path, options)


def _finish(part: pd.DataFrame, name: str, options: Options, *, alone: bool) -> pd.DataFrame:
    if "arm" not in part:
        only_models_differ = alone and "model" in part and part.model.nunique() > 1
        part["arm"] = part.model if only_models_differ else name
    if options.model:
        part["model"] = part.model.fillna(options.model) if "model" in part else options.model
    return table.conform(part)


# Which tool wrote a file or a folder, told from its contents, and the records that it holds.


def _records_of(given: Source, name: str) -> tuple[str, list[Record]] | None:
    """The tool's name and its records, or nothing where no known tool wrote the source."""
    source, found = given.path, []
    if source.name in ("result.json", "benchmark.json"):
        # It may sum up its folder, whose own files say more.
        own = list(_in_file(source))
        if not own or own[0][0] == results.NAME:
            found = list(_in_folder(source.parent, depth=MAX_DEPTH))
    if not found:
        found = list(_in_folder(source) if source.is_dir() else _in_file(source, named=True))
    if not found:
        return None
    tools = sorted({tool for tool, _, _ in found})
    if len(tools) > 1 or (tools == [results.NAME] and len(found) > 1):
        places = quoted(place.relative_to(source) for _, place, _ in found)
        raise BadInput(
            f"{source} holds separate results of {' and '.join(tools)}: {places}; name one."
        )
    for _, place, records in found:
        below = place.relative_to(source).parts if source.is_dir() else ()
        trail = (source.resolve().parent.name, name, *map(_stem, below))
        for record in records:
            record.place, record.trail, record.label = str(place), trail, given.label
    if not (records := [record for _, _, records in found for record in records]):
        raise BadInput(f"{source} is from {tools[0]}, but holds no trials; did the run start?")
    return tools[0], records


def _stem(name: str) -> str:
    return Path(name).stem if name.lower().endswith((".json", ".jsonl", ".eval")) else name


def _in_folder(folder: Path, depth: int = 0) -> Found:
    for tool in _OF_FOLDERS:
        with reading(folder, f"results of {tool.NAME}"):
            if trials := tool.trial_folders(folder):
                yield tool.NAME, folder, list(tool.read(folder, trials))
                return
    if depth < MAX_DEPTH:
        for path in sorted(folder.iterdir()):
            if path.is_file() and not path.name.startswith("."):
                yield from _in_file(path)
        for below in subfolders(folder):
            yield from _in_folder(below, depth + 1)


def _document(path: Path) -> Any:
    """Enough of a file to tell who wrote it."""
    with reading(path, "results"):
        match path.suffix.lower():
            case ".eval":
                return inspect_ai.header(path)
            case ".json":
                return read_json(path)
            case ".jsonl":
                with suppress(UnicodeError):  # a table can be in another encoding
                    return next((line for _, line in json_lines(path)), None)
    return None


def _in_file(path: Path, *, named: bool = False) -> Found:
    if not isinstance(document := _document(path), dict):
        return
    # Our own summary is large, and a search of it for another tool's results finds none.
    is_ours = document.keys() >= {"format", "comparisons", "cells"}
    for tool in () if is_ours else _OF_FILES:
        if tool.claims(document):
            with reading(path, f"results of {tool.NAME}"):
                yield tool.NAME, path, list(tool.read(path, document))
            return
    if named:
        for samples in (of_lm_eval := lm_eval.samples_of(path, document)):
            yield from _in_file(samples)
        if swebench.is_partial(document):
            raise BadInput(
                f"{path} leaves out instances that failed; give the report of the whole run, "
                "`<model>.<run_id>.json`, which SWE-bench writes when it ends."
            )
        if path.suffix.lower() == ".json" and not of_lm_eval:
            raise BadInput(f"{path} is neither a list of trials nor results of {TOOLS}.")
