"""The files that a task names, and how a model with no folder gets them: as text and as images."""

import glob
import io
import os
from base64 import b64encode
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchmaker.errors import BadInput
from benchmaker.spec.documents import READERS, missing_reader, suffix_of, text_in
from benchmaker.spec.reading import as_text
from benchmaker.spec.tree import File, Origin, Tree, read_tree

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff")


def named_files(entries: Iterable[str], file: Path) -> Tree:
    """Each entry is a file, a folder or a glob, beside `file`. That holds keys, and is left out."""
    files: dict[str, File] = {}
    origins: dict[str, Origin] = {}
    folder, own = file.parent, file.resolve()
    for entry in map(os.path.expanduser, entries):
        is_plain = (folder / entry).exists()
        names = [entry] if is_plain else sorted(glob.glob(entry, root_dir=folder, recursive=True))
        if not (found := list(filter(None, (_read(folder, name, own) for name in names)))):
            raise BadInput(f"no file is at `{entry}`; paths start at the folder of {file.name}")
        for tree in found:
            for path, content in tree.files.items():
                if files.setdefault(path, content) != content:
                    raise BadInput(f"two files would be given as `{path}`; rename one")
                origin = tree.origins[path]
                origins.setdefault(path, origin if is_plain else origin._replace(named=None))
    return Tree(files, origins=origins)


def _read(folder: Path, name: str, own: Path) -> Tree:
    """A path that leads out of the folder loses its `..`, and an absolute one all but its name.
    `FOLDER/.` stands for what the folder holds, as it does for `cp`."""
    path, given = folder / name, PurePosixPath(os.path.normpath(name))
    parts = [given.name] if given.is_absolute() else [part for part in given.parts if part != ".."]
    if path.resolve() == own:
        return Tree()
    tree = read_tree(path, lambda inner: inner.resolve() == own, follow_links=True)
    under = "/".join(parts[:-1] if path.is_file() else parts)
    return tree.under(under) if under and not name.endswith("/.") else tree


# Pictures, drawn afresh at a size that a model or a page can take. Only pixels are kept.

MAX_PIXELS = 80_000_000
MAX_BYTES = 3_500_000  # in base64, under the 5 MB that providers allow
LONGEST_SIDE = 2000

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


class Image(NamedTuple):
    media_type: str
    content: bytes

    @property
    def base64(self) -> str:
        return b64encode(self.content).decode()

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


def is_image(path: str) -> bool:
    return path.lower().endswith(IMAGES)


def redrawn(content: bytes, side: int = LONGEST_SIDE, max_bytes: int = MAX_BYTES) -> Image | None:
    """None for a file that is no picture."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        picture = Pillow.open(io.BytesIO(content), formats=_FORMATS)
        if picture.width * picture.height > MAX_PIXELS:
            return None
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except Exception:  # each decoder fails in its own way
        return None
    upright.thumbnail((side, side))
    flat = Pillow.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    flat.save(saved := io.BytesIO(), "PNG")
    if saved.tell() <= max_bytes:
        return Image("image/png", saved.getvalue())
    flat.save(saved := io.BytesIO(), "JPEG", quality=80)
    return Image("image/jpeg", saved.getvalue())


_AS_THEY_ARE = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg"}


@lru_cache(maxsize=256)  # every trial of a task asks
def input_text(name: str, content: bytes) -> str:
    """Raises BadInput."""
    if is_image(name):
        _image(name, content)
        return "[An image. The images come with this message, in the order of these files.]"
    if suffix_of(name) not in READERS:
        return as_text(content, name)
    if missing := missing_reader(name):
        raise BadInput(f"Or else {missing}.")
    if not (text := text_in(suffix_of(name), content)):
        raise BadInput(f"{name}: is damaged, or holds no text.")
    return text


def input_images(files: Tree) -> tuple[Image, ...]:
    return tuple(_image(name, one.content) for name, one in files.files.items() if is_image(name))


@lru_cache(maxsize=256)
def _image(name: str, content: bytes) -> Image:
    if not (image := redrawn(content)):
        raise BadInput(f"{name}: is damaged, or is not an image.")
    kind = next((kind for sign, kind in _AS_THEY_ARE.items() if content.startswith(sign)), None)
    return Image(kind, content) if kind and len(content) <= MAX_BYTES else image
