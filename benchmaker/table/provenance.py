"""Where a trials table came from. No figure and no warning rests on it, as pandas may drop it."""

import json
from collections.abc import Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_KEY = "benchmaker"
_CAPTIONS = ("name", "command")


class About(MutableMapping[str, Any]):
    """A record to read. Only a report's captions, `name` and `command`, can be set.

    Every key is optional: `id` (of the run), `name`, `claim`, `command` (to reproduce it), `source`
    (the kind of input), `notes` (on how it was read), `identity`, `conditions` (model -> arm ->
    {identity, settings, skill_identity, agent_version}), `versions`, `started` and `evidence`.
    """

    def __init__(self, trials: "pd.DataFrame") -> None:
        self._trials = trials

    def __getitem__(self, name: str) -> Any:
        return _facts(self._trials)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(_facts(self._trials))

    def __len__(self) -> int:
        return len(_facts(self._trials))

    def __repr__(self) -> str:
        return repr(_facts(self._trials))

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in _CAPTIONS:
            raise TypeError(f"`{name}` is read-only; only `name` and `command` can be set.")
        describe(self._trials, **{name: value})

    def __delitem__(self, name: str) -> None:
        self[name] = None


def about(trials: "pd.DataFrame") -> About:
    return About(trials)


def describe(trials: "pd.DataFrame", /, **facts: Any) -> None:
    """For whatever makes a table: record plain JSON values on this one frame. None removes one."""
    kept = {name: value for name, value in (_facts(trials) | facts).items() if value is not None}
    # As one string, since pandas copies `attrs` in every operation and no copy may share a part.
    trials.attrs[_KEY] = json.dumps(kept)


def _facts(trials: "pd.DataFrame") -> dict[str, Any]:
    return dict(json.loads(trials.attrs.get(_KEY, "{}")))
