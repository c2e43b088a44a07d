"""A `rows:` block of a benchmark: one task for each row of a table or a data set."""

import glob
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

import pandas as pd
from pydantic import Field, PositiveInt

from benchmaker.errors import BadInput, suggestion
from benchmaker.importers.files import quoted
from benchmaker.importers.options import Encoding
from benchmaker.importers.row_templates import Fields, filler, names_in, snake_case, texts_in
from benchmaker.importers.rows import Layout, Row, frame_rows, read_rows
from benchmaker.importers.rows.cells import text
from benchmaker.spec.identity import identity
from benchmaker.spec.sources import Defaults, task_from
from benchmaker.spec.task import Task, WrittenTask, split_named
from benchmaker.spec.validation import OneOrMore, Problems, Strict, validated
from benchmaker.startup import without_collecting_garbage
from benchmaker.words import listed

MAX_ROWS = 1_000_000
HASH = "row_hash"  # a field of every row
_SENT = ("system", "prompt", "turns", "files")
_MOST_PROBLEMS = 10
_ADDRESS = re.compile(
    r"hf://datasets/([\w.-]+/[\w.-]+)(?:@(refs/(?:convert/\w+|pr/\d+)|[^/]+))?(?:/(.*))?"
)
_TABLES = (".parquet", ".csv", ".tsv", ".jsonl", ".json", ".xlsx")
_NOT_ROWS = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


class _Not(Strict):
    values: OneOrMore[str] = Field(alias="not")


class Settings(Strict):
    """What a block holds beside the fields of its tasks."""

    rows: Any
    where: dict[str, Any] = Field(default_factory=dict)
    sample: PositiveInt | None = None
    seed: int = 0
    columns: tuple[str, ...] = ()  # of a table with no header
    sheet: str | None = None
    encoding: Encoding = "utf-8-sig"

    @property
    def layout(self) -> Layout:
        return Layout(
            columns=self.columns, sheet=self.sheet, encoding=self.encoding, option="{}: {}"
        )


class Case(NamedTuple):
    file: Path | None
    number: int
    fields: Row

    @property
    def place(self) -> str:
        return f"{self.file or 'The DataFrame'}, row {self.number}"


@without_collecting_garbage()
def read_block(block: dict[str, Any], benchmark: Path, defaults: Defaults) -> list[Task]:
    at = f"{benchmark}: tasks"
    own = {name: value for name, value in block.items() if name in Settings.model_fields}
    written = {
        name: value for name, value in block.items() if name not in own and value is not None
    }
    if unknown := [name for name in written if name not in WrittenTask.model_fields]:
        known = [*Settings.model_fields, *WrittenTask.model_fields]
        raise BadInput(f"{at}: {unknown[0]}: unknown key; {suggestion(str(unknown[0]), known)}")
    if "rows" not in block:
        raise BadInput(f"{at}: an entry is a path, or a block that starts with `rows: FILE`.")
    settings, problems = validated(Settings, own, at), Problems()
    written.setdefault("prompt", "{{ prompt }}")
    for field, value in written.items():
        with problems.gathering(f"{at}: {field}: "):
            names_in(value)
    problems.raise_any()
    cases = list(_cases(settings, written, benchmark))
    in_defaults = set(re.findall(r"\{\{-?\s*(\w+)", repr(defaults.values)))
    if name := min(in_defaults & cases[0].fields.keys(), default=None):
        raise BadInput(
            f"{benchmark}: defaults: are not filled in from a row, so `{name}` would stay as it is "
            "written; move that field into the `rows:` block."
        )
    # A column that a task uses may be its answer, and a category is published.
    if "category" in cases[0].fields and "category" not in {*names_in(written), *defaults.values}:
        written.setdefault("category", "{{ category }}")
    shared = _add_hashes(cases, written)
    named = _named(chosen := _chosen(cases, settings.where, at), written, shared)
    _refuse_total(chosen[-1])
    # Of all the rows, since a small sample may hold only those of one split.
    has_split = "split" not in written and holds_out(each.case.fields for each in named)
    return _tasks(_sampled(named, settings), written, benchmark, defaults, has_split=has_split)


def tables_at(
    rows: Any, folder: Path, layout: Layout
) -> Iterator[tuple[Path | None, dict[int, Row]]]:
    if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
        rows = pd.DataFrame(rows, dtype=object)
    if isinstance(rows, pd.DataFrame):
        yield None, frame_rows(rows, "The DataFrame")
        return
    if not isinstance(rows, str | Path):
        raise BadInput("rows: should be a file, a data set on the hub, or a DataFrame.")
    for file in _files(str(rows), folder):
        yield file, read_rows(file, layout)


def _files(entry: str, folder: Path) -> list[Path]:
    if entry.startswith("hf://"):
        return _files_on_hub(entry)
    if (path := folder / os.path.expanduser(entry)).is_file():
        return [path.resolve() if ".." in path.parts else path]
    matches = [folder / name for name in sorted(glob.glob(entry, root_dir=folder, recursive=True))]
    if files := [file for file in matches if file.is_file() and not file.name.startswith("~$")]:
        return files
    beside = os.listdir(path.parent) if path.parent.is_dir() and not path.is_dir() else []
    hint = suggestion(path.name, beside) if beside else "name a table, or hf://datasets/OWNER/NAME."
    raise BadInput(f"rows: there is no file {path}; {hint}")


def _cases(settings: Settings, written: dict[str, Any], benchmark: Path) -> Iterator[Case]:
    used = sorted((names_in(written) | set(settings.where)) - {HASH})
    layout = replace(settings.layout, needed=used)
    count = 0
    for file, rows in tables_at(settings.rows, benchmark.parent, layout):
        if (count := count + len(rows)) > MAX_ROWS:
            raise BadInput(f"{file or 'The DataFrame'}: is over {MAX_ROWS:,} rows; keep fewer.")
        fields, problems = Fields(next(iter(rows.values()))), Problems()
        columns = dict(fields.names)
        for name in used:
            with problems.gathering(f"{file or 'The DataFrame'}: "):
                columns[name] = fields.column(name)
        for said in texts_in(written):
            for name in set(re.findall(r"(?<!\{)\{\s*(\w+)\s*\}(?!\})", said)) & columns.keys():
                if "{% raw" not in said and not name.isdigit():
                    problems.append(
                        f"{benchmark}: write the column as {{{{ {name} }}}}, with two braces."
                    )
        problems.raise_any()
        for number, row in rows.items():
            yield Case(file, number, {name: row[column] for name, column in columns.items()})


def _chosen(cases: list[Case], where: dict[str, Any], at: str) -> list[Case]:
    kept = cases
    for name, given in where.items():
        keep = not isinstance(given, dict)
        listed = validated(_Not, {"not": given} if keep else given, f"{at}: where.{name}").values
        wanted = {value.strip() for value in listed}
        present = dict.fromkeys(text(case.fields[name]).strip() for case in cases)
        # A slip in a value would otherwise quietly take other tasks than were meant.
        if absent := sorted(wanted - present.keys() - {""}):
            raise BadInput(
                f"{at}: where: no row has {name} {quoted(absent)}; choose from {quoted(present)}."
            )
        kept = [case for case in kept if (text(case.fields[name]).strip() in wanted) == keep]
    if not kept:
        raise BadInput(f"{at}: where: no row fits; ask for less.")
    return kept


def _refuse_total(last: Case) -> None:
    """A spreadsheet often ends in a row of sums, which would pass for a task."""
    name, cell = next(((n, c) for n, c in last.fields.items() if c), ("", ""))
    if re.fullmatch(r"(?i)\s*(grand )?totals?:?\s*", str(cell)):
        raise BadInput(
            f"{last.place}: reads as a row of totals, and not as a task; delete it, or leave it "
            f'out with `where: {{{name}: {{not: "{cell.strip()}"}}}}`. If it is a task, move it up.'
        )


class _Named(NamedTuple):
    id: str
    case: Case
    twins: str | None  # shared by the rows that ask the very same


def _add_hashes(cases: list[Case], written: dict[str, Any]) -> dict[str, str]:
    """A row's hash covers what the model is given, so mending a key or a note keeps the task.

    Rows that ask the same are told apart by their other cells. Gives a group for each of those.
    """
    sent = sorted(names_in([written.get(field) for field in _SENT]) - {HASH}, key=snake_case)
    if not sent:
        raise BadInput(
            f"{cases[0].file or 'The DataFrame'}: the prompt uses no column, so all tasks would be "
            f"alike; write one of {quoted(cases[0].fields)} in it, as in {{{{ name }}}}."
        )
    asked = [identity([_plain(case.fields[name]) for name in sent])[:12] for case in cases]
    counts, versions = Counter(asked), defaultdict(set)
    for case, digest in zip(cases, asked, strict=True):
        if counts[digest] > 1:
            versions[digest].add(identity(case.fields))
    groups = {}
    for case, digest in zip(cases, asked, strict=True):
        has_twins = len(versions.get(digest, ())) > 1
        case.fields[HASH] = f"row-{identity(case.fields)[:12] if has_twins else digest}"
        if has_twins:
            groups[case.fields[HASH]] = f"same-{digest}"
    return groups


def _named(cases: list[Case], written: dict[str, Any], groups: dict[str, str]) -> list[_Named]:
    given = written.get("id", "{{ id }}" if "id" in cases[0].fields else None)
    name_of = filler("id", given)
    named: dict[str, _Named] = {}
    for case in cases:
        twins = groups.get(case.fields[HASH])
        try:
            name = case.fields[HASH] if given is None else str(name_of(case.fields)).strip()
        except BadInput as error:
            raise BadInput(f"{case.place}: {error}") from None
        first = named.setdefault(name, _Named(name, case, twins)).case
        if first.fields != case.fields:  # a row that stands twice is one task
            raise BadInput(
                f"{case.place}: id: {quoted([name])} is also that of {first.place}; mend one, or "
                f'name the tasks with `id: "{{{{ {HASH} }}}}"`.'
            )
    return list(named.values())


def _plain(cell: Any) -> str:
    """Texts that look the same are the same question, though each is sent as it stands."""
    return " ".join(unicodedata.normalize("NFC", text(cell)).split())


def _sampled(named: list[_Named], settings: Settings) -> list[_Named]:
    """Each id has its own lot, so sorting changes nothing, and a larger sample holds a smaller."""
    if settings.sample is None:
        return named
    drawn = sorted((each.id for each in named), key=lambda name: identity(settings.seed, name))
    kept = set(drawn[: settings.sample])
    return [each for each in named if each.id in kept]


def holds_out(rows: Iterable[Row]) -> bool:
    """Whether a `split` column keeps some rows back. A table that is all `test` keeps none."""
    names = {text(row.get("split", "")).strip().lower() for row in rows}
    return names != {"test"} and any(split_named(name) == "held-out" for name in names)


def _refuse_paths_out(templates: Any, filled: Any) -> None:
    """The benchmark says which folder the files are in. A cell only picks among them."""
    starts = [re.split(r"\{[{%]", str(one))[0] for one in listed(templates)]
    for entry in map(str, listed(filled)):
        rests = (entry[start.rfind("/") + 1 :] for start in starts if entry.startswith(start))
        if entry not in starts and not any(
            not rest.startswith(("/", "~")) and ".." not in rest.split("/") for rest in rests
        ):
            raise BadInput(
                f"files: `{entry}` leads out of the folder, which a cell may not do; write the "
                'folder in the benchmark, as in `files: "../inputs/{{ name }}"`.'
            )


def _tasks(
    named: list[_Named],
    written: dict[str, Any],
    benchmark: Path,
    defaults: Defaults,
    *,
    has_split: bool,
) -> list[Task]:
    fillers = {field: filler(field, value) for field, value in written.items() if field != "id"}
    problems, tasks = Problems(), []
    for name, case, twins in named:
        try:
            given = {field: fill(case.fields) for field, fill in fillers.items()}
            given["id"] = name
            if has_split:
                given["split"] = split_named(text(case.fields.get("split", "")))
            _refuse_paths_out(written.get("files"), given.get("files"))
            if twins and not given.get("group"):
                given["group"] = twins  # one question, asked twice, is no new evidence
            task = task_from(given, benchmark, "", defaults)
        except BadInput as error:
            problems += [
                f"{case.place}: {line.removeprefix(': ')}" for line in str(error).splitlines()
            ]
            if len(problems) >= _MOST_PROBLEMS:
                break
        else:
            tasks.append(
                task.model_copy(update={"path": case.file or benchmark, "fields": case.fields})
            )
    problems.raise_any()
    return tasks


# The files of a data set on the Hugging Face hub.


def _files_on_hub(address: str) -> list[Path]:
    """`hf://datasets/OWNER/NAME`, then any `@REVISION`, then any file or glob within the set."""
    from huggingface_hub import list_repo_files, snapshot_download

    if not (parts := _ADDRESS.fullmatch(address)):
        raise BadInput(f"`{address}` is no data set; write hf://datasets/OWNER/NAME.")
    name, revision, pattern = parts.groups()
    revision = revision and unquote(revision)
    try:
        listed = [] if pattern else list_repo_files(name, repo_type="dataset", revision=revision)
        pattern = pattern or _only_part(listed, address.rstrip("/"))
        folder = snapshot_download(
            name, repo_type="dataset", revision=revision, allow_patterns=pattern
        )
    except BadInput:
        raise
    except Exception as error:  # the hub's errors share no base with its HTTP library's
        raise BadInput(
            f"{name} could not be fetched ({type(error).__name__}); check the name and the "
            "connection, log in with `hf auth login` if it is gated, or name a downloaded file."
        ) from None
    if not (files := sorted(file for file in Path(folder).glob(pattern) if file.is_file())):
        raise BadInput(f"{name} has no file `{pattern}`; leave the file out to see what it has.")
    return files


def _only_part(files: Iterable[str], address: str) -> str:
    """The set's only table, or else its only test split. A split may lie in several shards."""
    tables = [
        f for f in map(PurePosixPath, files) if f.suffix in _TABLES and f.name not in _NOT_ROWS
    ]
    parts = sorted({re.sub(r"(-\d+-of-\d+[^.]*|(?<=/)\d{4,})(?=\.)", "*", str(f)) for f in tables})
    tests = [part for part in parts if re.search(r"(?<![a-z])test(?![a-z])", part)]
    if len(tests or parts) != 1:
        choices = f"one of {quoted(tests or parts, 20)}" if parts else "a table, but it has none"
        raise BadInput(f"{address} needs a `/` and then {choices}.")
    return (tests or parts)[0]
