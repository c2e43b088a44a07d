"""A configuration's tests, from YAML or a table, with `defaultTest` applied."""

import math
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from benchmaker.errors import BadInput
from benchmaker.importers.promptfoo.assertions import HONOURED, MEASURES, OF_CONTEXT, REFUSED
from benchmaker.importers.promptfoo.configuration import (
    DATA,
    FILE,
    Configuration,
    is_code,
    is_file,
    mapping,
)
from benchmaker.importers.promptfoo.values import as_json, from_json, names_in, render_prompt
from benchmaker.words import listed

# Tests in a CSV or Excel file: a column for each variable, and `__expected` for the assertions.

SUFFIXES = (".csv", ".tsv", ".xlsx")

_OLDER_NAMES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_TYPES = "|".join((*HONOURED, *REFUSED, *_OLDER_NAMES))
_TYPED = re.compile(rf"(not-)?({_TYPES})(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.S)
_OF_THE_TEST = ("description", "threshold", "providerOutput")
_THRESHOLD = re.compile(r"__config:__expected(\d*):threshold")
_SLIP = re.compile(r"_?(_expected\d*)", re.I)


def read_csv_tests(file: Path, sheet: str | None) -> dict[int, dict[str, Any]]:
    """By the numbers of their rows."""
    from benchmaker.importers.rows import Layout, read_rows

    layout = Layout(likely=("__expected", "__expected1", "__description"), sheet=sheet)
    rows = {
        number: {_spelt(name): cell for name, cell in row.items()}
        for number, row in read_rows(file, layout).items()
    }
    names = list(next(iter(rows.values()), ()))
    columns = sum(name.startswith("__expected") for name in names)
    for name in names:
        if (found := _THRESHOLD.fullmatch(name)) and not 1 <= int(found[1] or 1) <= columns:
            raise BadInput(
                f"{file}: `{name}` is the threshold of no assertion; they are counted from 1."
            )
        if not name.startswith("__expected") and (slip := _SLIP.fullmatch(name)):
            raise BadInput(f"{file}: `{name}` would grade nothing; call it `_{slip[1].lower()}`.")
    return {number: _test(row) for number, row in rows.items()}


def _spelt(name: str) -> str:
    """promptfoo's own columns count in any letter case."""
    is_own = name.startswith("__") and ":" not in name
    return name.lower().replace("provideroutput", "providerOutput") if is_own else name


def _test(row: dict[str, str]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    for name, cell in row.items():
        if name.startswith("__expected"):
            if cell.strip():
                test["assert"].append({**assertion_in(cell.strip()), "metric": row.get("__metric")})
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = cell or None
        elif name.startswith("__") and name[2:] in _OF_THE_TEST:
            test[name[2:]] = cell or None
        elif name.startswith("__metadata:"):
            test["metadata"][name.partition(":")[2]] = cell
        elif name != "__metric" and not _THRESHOLD.fullmatch(name):
            test["vars"][name] = cell
    for name, cell in row.items():
        if found := _THRESHOLD.fullmatch(name):
            position = int(found[1] or 1)
            for assertion in test["assert"][position - 1 : position]:
                assertion["threshold"] = cell
    return test


def assertion_in(cell: str) -> dict[str, Any]:
    """`TYPE: VALUE`, `TYPE(THRESHOLD): VALUE`, a script, or else the exact reply."""
    if is_file(cell) and is_code(cell):
        return {"type": "python" if ".py" in cell else "javascript", "value": cell}
    found = _TYPED.fullmatch(cell)
    if not found or (found[2] in _OLDER_NAMES and found[4] is None):
        return {"type": "equals", "value": cell}
    negation, kind, threshold, value = found.groups()
    usual = 0.75 if kind in ("levenshtein", *MEASURES, *OF_CONTEXT) else None
    return {
        "type": (negation or "") + _OLDER_NAMES.get(kind, kind),
        "value": value and value.strip(),
        "threshold": threshold or usual,
    }


MAX_COMBINATIONS = 100_000  # of one test's lists of variables

_MEDIA = "png jpg jpeg gif webp bmp svg pdf mp3 wav m4a ogg flac mp4 webm mov"
_MERGED = ("vars", "options", "metadata")


class Case(NamedTuple):
    place: str  # starts each error about it
    given: dict[str, Any]
    file: Path


def read_cases(config: Configuration) -> Iterator[Case]:
    default = config.given.get("defaultTest")
    default = mapping(config.loaded(default) if is_file(default) else default, "defaultTest")
    default = _tidy(config, default, config.folder)
    cases = list(_cases_in(config, config.given.get("tests"), config.path, "test"))
    for entry in listed(config.given.get("scenarios")):
        for scenario in listed(config.loaded(entry) if is_file(entry) else entry):
            cases += _of_scenario(config, mapping(scenario, "scenarios"))
    for case in cases or [Case("defaultTest", {}, config.path)]:
        alone = case.given.get("options", {}).get("disableDefaultAsserts")
        below = default | {"assert": []} if alone else default
        yield case._replace(given=_merged(below, case.given))


def _of_scenario(config: Configuration, scenario: dict[str, Any]) -> Iterator[Case]:
    tests = list(_cases_in(config, scenario.get("tests") or [{}], config.path, "scenario test"))
    for shared in _cases_in(config, scenario.get("config") or [{}], config.path, "scenario"):
        yield from (test._replace(given=_merged(shared.given, test.given)) for test in tests)


def _merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    merged = below | above | {name: below.get(name, {}) | above.get(name, {}) for name in _MERGED}
    return merged | {"assert": listed(below.get("assert")) + listed(above.get("assert"))}


def _cases_in(config: Configuration, entries: Any, file: Path, noun: str) -> Iterator[Case]:
    for number, entry in enumerate(listed(entries), 1):
        if isinstance(entry, dict) and "path" in entry:
            yield from _in_files(config, str(entry["path"]), config.loaded(entry.get("config")))
        elif isinstance(entry, str):
            yield from _in_files(config, entry, None)
        elif isinstance(entry, list):
            yield from _cases_in(config, entry, file, noun)
        else:
            place = f"{noun} {number}" if file == config.path else f"{file.name}, {noun} {number}"
            yield Case(place, _tidy(config, mapping(entry, place), file.parent), file)


def _in_files(config: Configuration, reference: str, settings: Any) -> Iterator[Case]:
    if is_code(reference):
        script = config.script(reference, "generate_tests")
        made = script.call(settings) if settings else script.call()
        yield from _cases_in(config, made, script.file or config.path, "test")
        return
    name, _, sheet = reference.partition("#") if ".xlsx#" in reference else (reference, "", "")
    for file in config.find(name):
        if file.suffix.lower() in SUFFIXES:
            for number, test in read_csv_tests(file, sheet or None).items():
                yield Case(f"{file.name}, row {number}", _tidy(config, test, file.parent), file)
        elif file.suffix == ".jsonl":
            try:
                lines = [from_json(line) for line in config.text(file).split("\n") if line.strip()]
            except ValueError as error:
                raise BadInput(f"{file.name}: a line is not JSON: {error}.") from None
            yield from _cases_in(config, lines, file, "line")
        elif file.suffix in DATA:
            tests = config.data(file)
            if any(isinstance(one, str) and not is_file(one) for one in listed(tests)):
                raise BadInput(f"{file.name}: should be a list of tests, each with `vars`.")
            if isinstance(tests, dict) and "tests" in tests:
                raise BadInput(f"{file.name}: should be the list itself; remove its `tests:` line.")
            yield from _cases_in(config, tests, file, "test")
        else:
            raise BadInput(f"tests: {file.name} is not read; save it as CSV, YAML or JSON.")


def _tidy(config: Configuration, test: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Without the keys that have no value, and with `vars` read where it names files."""
    test = {name: value for name, value in test.items() if value is not None}
    if isinstance(test.get("vars"), str | list):
        files = (file for name in listed(test["vars"]) for file in config.find(str(name), folder))
        test["vars"] = {k: v for f in files for k, v in mapping(config.data(f), f.name).items()}
    test |= {name: mapping(test.get(name), name) for name in _MERGED}
    return test | {"options": {k: v for k, v in test["options"].items() if v is not None}}


def variables_of(config: Configuration, test: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A list of texts makes a test of each, in every combination with the other lists."""
    given, options = test["vars"], test["options"]
    if script := config.transform(options.get("transformVars"), "vars"):
        given = given | mapping(script.call(given, {"prompt": {}}), "transformVars")
    choices = [
        [value] if options.get("disableVarExpansion") else _choices(config, value)
        for value in given.values()
    ]
    if math.prod(map(len, choices)) > MAX_COMBINATIONS:
        raise BadInput(f"vars: its lists make over {MAX_COMBINATIONS:,} tests; shorten them.")
    for values in product(*choices):
        chosen = dict(zip(given, values, strict=True))
        yield _resolved(config, {name: _loaded(config, name, chosen) for name in chosen})


def _choices(config: Configuration, value: Any) -> list[Any]:
    if is_file(value) and not is_code(value):
        return [f"{FILE}{file}" for file in config.find(value)]
    return value if isinstance(value, list) and value and isinstance(value[0], str) else [value]


def _loaded(config: Configuration, name: str, variables: dict[str, Any]) -> Any:
    if not is_file(value := variables[name]):
        return value.removesuffix("\n") if isinstance(value, str) else value
    if is_code(value):
        made = mapping(config.script(value, "get_var").call(name, "", variables), f"vars.{name}")
        if made.get("error") or not isinstance(made.get("output"), str):
            raise BadInput(f"vars.{name}: its script gave no `output`: {made.get('error')}.")
        return made["output"].strip() if value.endswith(".py") else made["output"]
    file = config.find(value)[0]
    if file.suffix[1:].lower() in _MEDIA.split():
        raise BadInput(f"vars.{name}: only text is sent; put what {file.name} says in a text file.")
    is_yaml = file.suffix in (".yaml", ".yml")
    return as_json(config.data(file)) if is_yaml else config.text(file).strip()


def _resolved(config: Configuration, variables: dict[str, Any]) -> dict[str, Any]:
    """A variable may be a template of the others. One that names anything else stays text."""
    for _ in range(5):
        known = {"env": config.env, **variables}
        filled = {
            name: render_prompt(value, known)
            for name, value in variables.items()
            if isinstance(value, str)
            and (used := names_in(value))
            and used <= known.keys() - {name}
        }
        if not filled:
            break
        variables = variables | filled
    return variables
