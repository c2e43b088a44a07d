"""A warning about a result: a sentence for the reader, and a kind for code to go by."""

from collections.abc import Sequence
from typing import Self


class Caveat(str):
    kind: str

    def __new__(cls, kind: str, text: str) -> Self:
        caveat = super().__new__(cls, text)
        caveat.kind = kind
        return caveat

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.kind, str(self)


def as_json(caveats: Sequence[Caveat]) -> dict[str, list[str]]:
    """As they stand in summary.json."""
    return {"caveats": list(map(str, caveats)), "caveat_kinds": [one.kind for one in caveats]}
