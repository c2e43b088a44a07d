"""The files of a data set on the Hugging Face hub."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from benchmaker.errors import BadInput
from benchmaker.formats.files import quoted

PREFIX = "hf://"
_ADDRESS = re.compile(
    r"hf://datasets/([\w.-]+/[\w.-]+)(?:@(refs/(?:convert/\w+|pr/\d+)|[^/]+))?(?:/(.*))?"
)
_TABLES = (".parquet", ".csv", ".tsv", ".jsonl", ".json", ".xlsx")
_NOT_ROWS = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


def files_at(address: str) -> list[Path]:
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
