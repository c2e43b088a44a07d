"""The text of spreadsheets, documents, slides and PDFs. Workers run it, under a time limit."""

import io
import zipfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from benchmaker.errors import needed_extra

MAX_UNPACKED_BYTES = 500_000_000


def _spreadsheet(file: io.BytesIO) -> Iterator[str]:
    """A line for each cell. A formula's value is there only if some program has worked it out."""
    from openpyxl import load_workbook

    written, values = (load_workbook(file, read_only=True, data_only=one) for one in (False, True))
    for sheet, results in zip(written.worksheets, values.worksheets, strict=True):
        yield f"# Sheet: {sheet.title}"
        sheet.reset_dimensions()  # programs state them wrongly
        results.reset_dimensions()
        for row, worked_out in zip(sheet.iter_rows(), results.values, strict=True):
            for cell, value in zip(row, worked_out, strict=True):
                if cell.data_type == "f":
                    formula = getattr(cell.value, "text", cell.value)
                    yield f"{cell.coordinate}: {formula}" + (
                        f" -> {value}" if value is not None else ""
                    )
                elif cell.value is not None:
                    is_lookalike = cell.data_type != "e" and str(cell.value).startswith("=")
                    yield f"{cell.coordinate}: " + ("'" if is_lookalike else "") + str(cell.value)


def _document(file: io.BytesIO) -> Iterator[str]:
    """With headers, footers, notes, text boxes and tracked insertions, where a phrase may be."""
    import docx
    from docx.oxml import parse_xml

    document = docx.Document(file)
    yield from _blocks(document.element.body)
    for relation in document.part.rels.values():
        if relation.reltype.endswith(("/header", "/footer", "/footnotes", "/endnotes")):
            yield from _blocks(parse_xml(relation.target_part.blob))


def _blocks(element: Any) -> Iterator[str]:
    for child in element:
        name = _name(child)
        if name == "tr":
            yield " | ".join(" ".join(_blocks(cell)) for cell in child.iterchildren("{*}tc"))
        elif name == "p" and (text := "".join(_runs(child)).strip()):
            yield text
        elif name != "p":
            yield from _blocks(child)


def _runs(element: Any) -> Iterator[str]:
    marks = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": "\n"}
    for child in element:
        if (name := _name(child)) == "t":
            yield child.text or ""
        elif name not in ("pPr", "del", "moveFrom", "Fallback"):
            yield marks.get(name, "")
            yield from _runs(child)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _slides(file: io.BytesIO) -> Iterator[str]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(file).slides, 1):
        yield f"# Slide {number}"
        yield from _blocks(slide.element)
        for chart in (shape.chart for shape in slide.shapes if getattr(shape, "has_chart", False)):
            values = chart.element.iter("{*}t", "{*}v")
            yield f"Chart: {', '.join(value.text or '' for value in values)}"
        notes = slide.has_notes_slide and slide.notes_slide.notes_text_frame
        if notes and notes.text.strip():
            yield f"Notes: {notes.text}"


def _pdf(file: io.BytesIO) -> Iterator[str]:
    import pypdf

    reader = pypdf.PdfReader(file)
    yield from (page.extract_text() for page in reader.pages)
    fields = (reader.get_fields() or {}).items()
    yield from (f"{name}: {field.value}" for name, field in fields if field.value)


class Reader(NamedTuple):
    library: str
    lines: Callable[[io.BytesIO], Iterator[str]]


READERS = {
    ".xlsx": Reader("openpyxl", _spreadsheet),
    ".xlsm": Reader("openpyxl", _spreadsheet),
    ".docx": Reader("docx", _document),
    ".pptx": Reader("pptx", _slides),
    ".pdf": Reader("pypdf", _pdf),
}


def text_in(suffix: str, content: bytes) -> str | None:
    """None for a file that is not what its name says. Headings alone are no text."""
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            packed = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(entry.file_size for entry in packed) > MAX_UNPACKED_BYTES:
                return None
        lines = list(READERS[suffix].lines(io.BytesIO(content)))
    except (ImportError, MemoryError):
        raise
    except Exception:  # each library fails in many ways
        return None
    is_blank = all(line.startswith(("# Sheet: ", "# Slide ")) for line in lines)
    return "" if is_blank else "\n".join(lines).encode(errors="replace").decode().strip()


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def missing_reader(path: str) -> str | None:
    if (reader := READERS.get(suffix_of(path))) and not find_spec(reader.library):
        return f"reading {path} needs {needed_extra('documents')}"
    return None
