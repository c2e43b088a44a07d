"""Opening other people's files, within limits, and saying what is wrong with them."""

import json
import struct
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from benchmaker.errors import BadInput

MAX_BYTES = 2 * 10**9  # of one file, or of one part of an archive when unpacked
MAX_EXCERPT = 10**6  # characters of a transcript or an output


def check_size(path: Path) -> None:
    size = path.stat().st_size
    if path.suffix.lower() in (".eval", ".xlsx", ".xlsm") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = max((member.file_size for member in archive.infolist()), default=0)
    if size > MAX_BYTES:
        raise BadInput(
            f"{path} holds {size / 1e9:.1f} GB, over the limit of {MAX_BYTES / 1e9:g} GB; "
            "split it, or leave out the transcripts."
        )


@contextmanager
def reading(path: Path, kind: str, option: str = "--{} {}") -> Iterator[None]:
    """Turn whatever a damaged or unexpected file causes into a message that names the file."""
    try:
        check_size(path)
        yield
    except UnicodeError as error:
        named = option.format("encoding", "cp1252")
        raise BadInput(
            f"{path} is not text in the expected encoding; save it as "
            f"UTF-8 or, for a table, name its encoding, like `{named}`."
        ) from error
    except json.JSONDecodeError as error:
        raise BadInput(
            f"{path}, line {error.lineno}: broken JSON ({error.msg}); "
            "if the file was cut short, export it again."
        ) from error
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RuntimeError,
        SyntaxError,
        TypeError,
        ValueError,
        struct.error,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).strip()[:200]
        raise BadInput(f"{path} cannot be read as {kind}: {cause}; export it again.") from error


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(path.read_bytes())


def open_text(path: Path, encoding: str, newline: str | None = None) -> TextIO:
    """Unless another encoding is named, Unicode, in the form that its byte order mark states."""
    if encoding == "utf-8-sig":
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, newline=newline)


def json_lines(
    path: Path, encoding: str = "utf-8-sig", **parsers: Any
) -> Iterator[tuple[int, Any]]:
    """Each line's number and value."""
    decode = json.JSONDecoder(**parsers).decode
    with open_text(path, encoding) as lines:
        for number, line in enumerate(lines, 1):
            try:
                if not line.isspace():
                    yield number, decode(line)
            except json.JSONDecodeError as error:
                error.lineno = number
                raise


def quoted(names: Iterable[object], most: int = 12) -> str:
    """Names for a message: few, short, and unable to drive a terminal."""
    shown = [f"`{repr(str(name)[:80])[1:-1]}`" for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if shown[most:] else "")


def optional_json(path: Path, *, lenient: bool = False) -> dict[str, Any]:
    """A JSON object; empty where the file is absent or empty or, if `lenient`, unreadable."""
    try:
        found = read_json(path) if path.is_file() and path.stat().st_size else {}
    except BadInput:
        if not lenient:
            raise
        found = {}
    return found if isinstance(found, dict) else {}


def excerpt(path: Path, within: Path) -> str | None:
    """The start of a text file. An agent may have left a link, which must not lead elsewhere."""
    if not path.is_file() or not path.resolve().is_relative_to(within.resolve()):
        return None
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_EXCERPT)


def subfolders(folder: Path) -> list[Path]:
    found = (each for each in folder.iterdir() if each.is_dir())
    return sorted(each for each in found if not each.name.startswith((".", "node_modules", "__")))
