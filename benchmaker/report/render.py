"""An executed notebook as one self-contained HTML page, which loads nothing."""

import hashlib
import mimetypes
import re
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from benchmaker.resources import TEMPLATES

if TYPE_CHECKING:
    from nbconvert.exporters.templateexporter import TemplateExporter
    from nbformat import NotebookNode

# Markdown as HTML for a page that loads nothing: pictures go inside it, and maths is MathML.

MAX_PICTURE_BYTES = 20_000_000
Attachments = Mapping[str, Mapping[str, str]]


def prose(source: str, attachments: Attachments | None = None, folder: Path | None = None) -> str:
    """Without a `folder`, no file is read: a cell's output may quote a model."""
    html = MarkdownWithMath(_Renderer(escape=False)).render(source)
    if "<img" not in html.lower():
        return html
    page = BeautifulSoup(html, "html.parser")
    for picture in page.find_all("img"):
        address = str(picture.get("src", ""))
        if inside := _as_data(address, attachments or {}, folder):
            picture["src"] = inside
        else:
            picture.replace_with(_stand_in(page, address, str(picture.get("alt", ""))))
    return str(page)


def _as_data(address: str, attachments: Attachments, folder: Path | None) -> str | None:
    if address.startswith("data:"):
        return address
    if address.startswith("attachment:"):
        name = address.removeprefix("attachment:")
        pasted = attachments.get(name) or attachments.get(unquote(name), {})
        return next((f"data:{kind};base64,{data}" for kind, data in pasted.items()), None)
    if folder is None or _is_remote(address):
        return None
    path = folder / unquote(address.partition("?")[0])
    kind = mimetypes.guess_type(path.name)[0] or ""
    if kind.startswith("image/") and path.is_file() and path.stat().st_size <= MAX_PICTURE_BYTES:
        return f"data:{kind};base64,{b64encode(path.read_bytes()).decode()}"
    return None


def _is_remote(address: str) -> bool:
    return address.lower().startswith(("http://", "https://"))


def _stand_in(page: BeautifulSoup, address: str, words: str) -> Tag:
    name = unquote(address.rpartition("/")[2].removeprefix("attachment:"))  # no folder is shown
    if _is_remote(address):
        return page.new_tag("a", href=address, string=f"Picture: {words or name}")
    said = f"[The picture {name} is missing, or over {MAX_PICTURE_BYTES // 10**6} MB.]"
    return page.new_tag("span", attrs={"class": "warn"}, string=said)


class _Renderer(IPythonRenderer):
    def _embed_image_or_attachment(self, src: str) -> str:
        return src  # `prose` does it, for pictures in raw HTML too

    def inline_math(self, body: str) -> str:
        if body != body.strip() or body[-1] in "-–(/":  # as between "$5 and $6", or "$5-$6"
            return super().inline_math(body)
        return _mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return _mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return _mathml(f"\\begin{{{name}}}{body}\\end{{{name}}}", "block")


def _mathml(latex: str, display: str) -> str:
    from latex2mathml.converter import convert  # reads a large table of symbols

    try:
        return convert(latex, display=display)
    except Exception:  # its errors share no base class
        return f"<code>{escape(latex)}</code>"


_HEADING = re.compile(r'<h2 id="([^"]+)">([^<]*)')
_TITLE = re.compile(r"<h1[^>]*>([^<]*)")


def prepare() -> None:
    """Load nbconvert and compile the template, so that `render` has only to fill it in."""
    _ = _exporter().template


def render(notebook: "NotebookNode", folder: Path = Path()) -> str:
    """The prose and outputs of the cells that are not tagged `setup`. No code is shown.

    `folder` is where the notebook lies, and so where the pictures that it links to are found.
    """
    page, _ = _exporter().from_notebook_node(notebook, {"folder": folder})
    return page


@cache
def _exporter() -> "TemplateExporter":
    # HTMLExporter would parse the finished page again, which takes seconds on a large run.
    from nbconvert.exporters.templateexporter import TemplateExporter

    return TemplateExporter(  # type: ignore[no-untyped-call]
        template_paths=[str(TEMPLATES / "report")],
        template_file="index.html.j2",
        default_preprocessors=[],
        filters={
            "asset": lambda name: (TEMPLATES / "report" / name).read_text(encoding="utf-8"),
            "base64": lambda text: b64encode(text.encode()).decode(),
            "sha256": lambda text: b64encode(hashlib.sha256(text.encode()).digest()).decode(),
            "headings": _HEADING.findall,
            "prose": prose,
            "titles": _TITLE.findall,
        },
    )
