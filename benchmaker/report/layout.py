"""What every section is made of: a template in which all text is escaped, and its tables."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from string import Formatter
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from benchmaker import figures
from benchmaker.resources import TEMPLATES
from benchmaker.table.records import records, values_of
from benchmaker.words import counted, shortened

PAGE = 25  # items of a list that show at first
MAX_ROWS = 500
Anchors = Mapping[tuple[str, str], str]  # of each model and task whose answers the page holds


@dataclass(frozen=True, repr=False)
class Section:
    """A part of a report, which a notebook displays."""

    html: str

    def _repr_html_(self) -> str:
        # The last two classes keep MathJax from reading two prices as a formula.
        return f'<div class="bm tex2jax_ignore mathjax_ignore">{self.html}</div>'

    def __repr__(self) -> str:
        return "A report section; it shows as HTML."


def style() -> Section:
    """The report's style sheet and script, for a notebook that is open in JupyterLab."""
    css, script = (
        (TEMPLATES / "report" / name).read_text(encoding="utf-8")
        for name in ("report.css", "report.js")
    )
    return Section(f"<style>{css}</style><script>{script}</script>")


def section(name: str, /, **values: Any) -> Section:
    return Section(template(f"sections/{name}").render(values))


def template(name: str) -> jinja2.Template:
    return _environment().get_template(f"{name}.html.j2")


def tag(label: str) -> Markup:
    return Markup('<span class="bm-tag {}">{}</span>').format(
        figures.tone(label), figures.marked(label)
    )


def with_code(text: str) -> Markup:
    """A message that was written for a terminal, with its `quoted` parts shown as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def table(
    frame: pd.DataFrame,
    columns: Sequence[Sequence[str]],
    *,
    tags: Sequence[str] | None = None,
    limit: int = MAX_ROWS,
    needless: Collection[str] = (),
) -> Markup:
    """Each column is a heading, a pattern such as `{uplift:points}`, and maybe one for small print.

    A cell with an unknown figure shows a dash, and a column of nothing else is left out. So is one
    whose heading is `needless`; a `?` marks such headings. With `tags`, rows sort and filter.
    """
    if frame.empty:
        return Markup()
    shown = frame.iloc[:limit]
    heads, cells = [], []
    for heading, pattern, *small in columns:
        main = _fill(shown, pattern)
        if not any(main) or heading in needless:
            continue
        numeric = any(spec in figures.NUMBERS for _, _, spec, _ in Formatter().parse(pattern))
        kind = ' class="n"' if numeric else ""
        name = escape(heading.removesuffix("?"))
        heads.append(f"<th{kind}>{name if tags is None else f'<button>{name}</button>'}</th>")
        notes = _fill(shown, "".join(small))
        cells.append(
            [
                f"<td{kind}>{text or '–'}{f' <br><small>{note}</small>' if note else ''}"
                for text, note in zip(main, notes, strict=True)
            ]
        )
    starts = ["<tr>"] * len(shown)
    if tags is not None:
        later = ' class="bm-later"'
        starts = [
            f'<tr data-tags="{escape(tags[place])}"{later * (place >= PAGE)}>'
            for place in range(len(shown))
        ]
    body = "\n".join(map("".join, zip(starts, *cells, strict=True)))
    cut = f"The first {limit:,} of {len(frame):,} rows; summary.json has them all."
    return Markup(
        f'<div class="bm-scroll" tabindex="0"><table><thead><tr>{"".join(heads)}</thead>'
        f"<tbody data-items>{body}</tbody></table></div>"
        + (f'<p class="bm-note">{cut}</p>' if len(frame) > limit else "")
    )


def linked(frame: pd.DataFrame, links: Anchors | None) -> pd.DataFrame:
    """With a `link` column: the task's name as HTML, leading to its answers if they are shown."""
    html = []
    for row in records(frame[["model", "task"]]):
        name = escape(shortened(row["task"], 80))
        anchor = (links or {}).get((row["model"], row["task"]))
        html.append(f'<a href="#{anchor}">{name}</a>' if anchor else str(name))
    return frame.assign(link=html)


def as_text(columns: Sequence[tuple[Sequence[str], bool]]) -> list[str]:
    """A table's lines in a font of even width. Each column says whether it holds figures."""
    padded = []
    for cells, has_figures in columns:
        width = max(map(len, cells))
        padded.append([cell.rjust(width) if has_figures else cell.ljust(width) for cell in cells])
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]


def without_zeros(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Of these columns, those with nothing but zeros are blanked, so `table` leaves them out."""
    return frame.assign(**{name: None for name in names if not frame[name].fillna(0).any()})


def facets(frame: pd.DataFrame, *names: str) -> tuple[pd.Series, dict[str, dict[str, str]]]:
    """For each column that varies, a filter's options; and the tags by which rows answer them."""
    tags, options = pd.Series("", frame.index, "str"), {}
    for name in names:
        codes, values = frame[name].factorize(sort=True)
        if len(set(codes)) > 1:
            tags += pd.Series(codes, frame.index).astype("str").radd(f" {name[:2]}")
            options[name] = {f"{name[:2]}{n}": shortened(str(v), 60) for n, v in enumerate(values)}
    return tags, options


def _fill(frame: pd.DataFrame, pattern: str) -> list[str | None]:
    parts: list[list[Any]] = [[""] * len(frame)]
    for literal, field, spec, _ in Formatter().parse(pattern):
        parts.append([escape(literal)] * len(frame))
        if field:
            values, write = values_of(frame[field]), _WRITERS[spec or ""]
            written = {value: escape(write(value)) for value in set(values) - {None}}
            parts.append([written.get(value) for value in values])
    return [None if None in row else "".join(row) for row in zip(*parts, strict=True)]


_HASH = '<code class="bm-whole" title="{0}">{0:.12}</code>'
_WRITERS: dict[str, Any] = {
    **figures.NUMBERS,
    "": lambda value: shortened(str(value), 300),
    "tag": tag,
    "html": Markup,
    "yes": lambda fact: "yes" if fact else "no",
    "hash": lambda identity: Markup(_HASH).format(str(identity)),
    "whole": Markup('<span class="bm-whole">{}</span>').format,
}


class _Compiled(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Any) -> None:
        with suppress(OSError):  # the temporary folder may have been emptied
            super().dump_bytecode(bucket)


def _compiled() -> _Compiled | None:
    """Compiled templates save a quarter of a second, where the user can have a folder for them."""
    with suppress(RuntimeError, OSError):
        return _Compiled()
    return None


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES / "report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_compiled(),
    )
    environment.filters.update(
        figures.NUMBERS,
        tag=tag,
        tone=figures.tone,
        records=records,
        plural=counted,
        with_code=with_code,
        without_zeros=without_zeros,
    )
    environment.globals.update(PAGE=PAGE)
    return environment
