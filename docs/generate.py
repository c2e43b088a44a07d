"""Writes the pages that are made from the source: `make docs`."""

import ast
import inspect
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from textwrap import dedent
from types import ModuleType
from typing import Annotated, Any, get_args, get_origin

import benchmaker
from benchmaker import analysis, api, options, plots
from benchmaker.analysis import result
from benchmaker.commands import COMMANDS, JOBS
from benchmaker.outcome import Outcome
from benchmaker.table import judgments, trials

ALIASES = ("PathLike", "BenchmarkLike", "Names", "Scale", "Subject")
DOCS = Path(__file__).parent
MADE = "<!-- `make docs` writes this page from the source. Edit the source, not the page. -->"

API = f"""{MADE}
# The Python API

```python
import benchmaker

trials = benchmaker.load("runs/a")
benchmaker.uplift(trials).comparisons
```

This page lists the functions. [Python](python.md) shows how to use them, and
[Columns](columns.md) describes the tables that they return. Bad input raises `benchmaker.BadInput`.

Most functions return an `Outcome`, which prints as the command would. It is true only if the step
succeeded, its `status` is the command's exit status, and `require()` raises an error unless that
is 0. Where an outcome holds more, its attributes are listed.

The signatures use these names for types:
"""

COLUMNS = f"""{MADE}
# Columns

```python
trials = benchmaker.load("runs/a")  # the trials table
result = benchmaker.uplift(trials)  # the analysis, with a table in each attribute
```

## The trials table

It has one row for each trial, which is one try at one task by one model in one arm. `trials.csv`
holds the same columns. A value that is unknown is empty, never 0. A table of your own needs only
`task`, `arm` and `score`.

A trial has a score only if its `status` is `completed`, or `budget_exhausted` (an agent used up
its own turns, money or time). It has none after an `infrastructure_error` or a `grader_error`, or
if it was `interrupted` or `not_launched`. A trial that stopping early saved is `not_needed`.
"""


def api_page() -> Iterator[str]:
    yield API
    yield fenced(
        "\n".join(
            line for line in inspect.getsource(options).splitlines() if line.startswith(ALIASES)
        )
    )
    for job, commands in JOBS.items():
        yield f"## {job}\n"
        for name in commands:
            yield from api_entry(name)
    yield "## Functions that have no command\n"
    for name in sorted({*dir(api), *benchmaker.__all__} - {*COMMANDS, "BadInput"}):
        yield from api_entry(name)
    yield "## Analysis\n"
    for name in ("change", "changes", "detectable"):
        yield from entry(f"benchmaker.analysis.{name}", getattr(analysis, name))
    yield f"## Plots\n\n{inspect.getdoc(plots)}\n"
    for name in plots.__all__:
        yield from entry(f"benchmaker.plots.{name}", getattr(plots, name))


def api_entry(name: str) -> Iterator[str]:
    home = benchmaker if name in benchmaker.__all__ else api
    return entry(f"{home.__name__}.{name}", getattr(home, name))


def entry(name: str, function: Callable[..., Any]) -> Iterator[str]:
    yield f"### `{name}`\n"
    yield fenced(signature(function))
    returned = inspect.signature(function).return_annotation
    for paragraph in (inspect.getdoc(function) or inspect.getdoc(returned) or "").split("\n\n"):
        yield fenced(paragraph) if "   " in paragraph else f"{paragraph}\n"  # aligned, so a table
    if inspect.isclass(returned) and issubclass(returned, Outcome):
        own = reversed(returned.__mro__[: returned.__mro__.index(Outcome)])
        if listed := [line for kind in own for line in attributes(kind)]:
            yield "\n".join([f"The `{returned.__name__}` that it returns has:\n", *listed, ""])


def signature(function: Callable[..., Any]) -> str:
    """With the defaults by value, and without the marks that are for the command line."""
    node: Any = ast.parse(dedent(inspect.getsource(function))).body[0]
    parts: list[str] = []
    for name, one in inspect.signature(function).parameters.items():
        stars = {one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind, "")
        if one.kind == one.KEYWORD_ONLY and not any(part[0] == "*" for part in parts):
            parts.append("*")
        default = str(one.default) if isinstance(one.default, Path) else one.default
        part = f"{stars}{name}: {type_in_words(one.annotation)}"
        parts.append(part if default is one.empty else f"{part} = {default!r}")
    returns = ast.unparse(node.returns).strip("'")
    if len(line := f"{node.name}({', '.join(parts)}) -> {returns}") <= 100:
        return line
    return "\n".join([f"{node.name}(", *(f"    {part}," for part in parts), f") -> {returns}"])


def type_in_words(hint: Any) -> str:
    hint = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    text = hint if isinstance(hint, str) else inspect.formatannotation(hint)
    for name in ("BenchmarkLike", "Subject", "Scale", "Names", "PathLike"):
        text = text.replace(inspect.formatannotation(getattr(options, name)), name)
    return re.sub(r"\b[a-z][\w.]*\.(?=[A-Z])", "", text).replace("DataFrame", "pd.DataFrame")


def attributes(kind: type) -> Iterator[str]:
    source = inspect.getsource(kind)
    fields = re.findall(r"^    (\w+): (.+?)(?: = .+?)?(?:  # (.+))?$", source, re.M)
    properties = re.findall(
        r'property\n +def (\w+)\(self\) -> "?(.+?)"?:\n(?: +"""(.+)""")?', source
    )
    for name, annotation, meaning in fields + properties:
        yield f"- `{name}` (`{annotation}`)" + f": {meaning}" * bool(meaning)


def columns_page() -> Iterator[str]:
    yield COLUMNS
    yield from column_tables(trials, "TRIALS")
    yield "### Texts\n\nA loaded table has these too. They are left out of `trials.csv`.\n"
    yield from column_tables(trials, "TEXTS")
    yield (
        "## Judged pairs\n\n"
        "`judgments.csv` and `benchmaker.table.judgments_of(trials)` have one row for each pair\n"
        "of answers that a judge compared. The trials table holds the same values in the arm's\n"
        "row, in columns whose names start with `judgment_`.\n"
    )
    yield from column_tables(judgments, "JUDGMENTS")
    _, about, tables = str(result.__doc__).split("\n\n", 2)
    yield f"## The analysis\n\n{about}\n[Statistics](statistics.md) explains the figures.\n"
    yield fenced(tables.strip())


def column_tables(module: ModuleType, name: str) -> Iterator[str]:
    """A comment beside a column is its meaning, and one on a line of its own is a heading."""
    body = inspect.getsource(module).partition(f"\n{name} = {{\n")[2].partition("\n}")[0]
    for number, part in enumerate(re.split(r"^    # (.+)\n", body, flags=re.M)):
        if number % 2:
            yield f"### {part}\n"
            continue
        rows = ["| Column | Type | Meaning |", "|---|---|---|"]
        for column, kind, meaning in re.findall(r'^    "(\w+)": "(\w+)",(?:  # (.+))?', part, re.M):
            rows.append(f"| `{column}` | {kind} | {meaning} |")
        yield "\n".join([*rows, ""])


def fenced(text: str) -> str:
    return f"```text\n{text}\n```\n"


def pages() -> dict[Path, str]:
    return {DOCS / "api.md": "\n".join(api_page()), DOCS / "columns.md": "\n".join(columns_page())}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
