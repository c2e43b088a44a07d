"""The widget in which a person votes on pairs. Each vote is saved as it is cast."""

from collections.abc import Sequence
from html import escape
from time import monotonic
from typing import Any

import ipywidgets

from benchmaker.evidence.calibration import Calibration

_CHOICES = {"A is better": "A", "Tie": "tie", "B is better": "B", "Skip": None}
# Longer than the gap in a double click, and shorter than anyone takes to read two answers.
_TOO_SOON = 0.7  # seconds
# The class keeps JupyterLab from setting text between two dollar signs as a formula.
_TEXT = (
    '<div class="mathjax_ignore tex2jax_ignore" style="white-space:pre-wrap;overflow-wrap:anywhere;'
    'line-height:1.45;max-height:24em;overflow-y:auto;margin-bottom:.6em">{}</div>'
)
_SIDE = (
    '<section style="flex:1;min-width:0;padding:.2em 1em;border:1px solid var(--jp-border-color1)">'
    "<b>Answer {}</b>{}</section>"
)


class Ballot:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration, cast = calibration, calibration.cast
        self._waiting = [pair for pair in reversed(calibration.pairs) if pair.name not in cast]
        named = {pair.name: pair for pair in calibration.pairs}
        self._behind = [named[name] for name in cast if name in named]
        self._last_click = -_TOO_SOON
        self._count, self._pair = ipywidgets.Label(), ipywidgets.HTML()
        self.buttons = {name: ipywidgets.Button(description=name) for name in (*_CHOICES, "Back")}
        for button in self.buttons.values():
            button.on_click(self._clicked)
        # The buttons are above the answers, so that they stay put from one pair to the next.
        self.widget = ipywidgets.VBox(
            [ipywidgets.HBox([*self.buttons.values()]), self._pair, self._count]
        )
        self._show()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.widget._repr_mimebundle_(**options)

    def _clicked(self, button: Any) -> None:
        """The second click of a double click would land on a pair that nobody has read."""
        if button.description == "Back":
            if self._behind:
                self._waiting.append(self._behind.pop())
        elif self._waiting and monotonic() - self._last_click >= _TOO_SOON:
            if choice := _CHOICES[button.description]:
                self._calibration.vote({self._waiting[-1].name: choice})
            self._behind.append(self._waiting.pop())
        self._show()
        self._last_click = monotonic()  # after the save, behind which a second click may wait

    def _show(self) -> None:
        choice = self._calibration.choice_on(self._waiting[-1].name) if self._waiting else None
        for name, button in self.buttons.items():
            button.icon = "check" if choice and _CHOICES.get(name) == choice else ""
            button.disabled = not (self._behind if name == "Back" else self._waiting)
        saved, pairs = len(self._calibration.cast), len(self._calibration.pairs)
        self._count.value = f"{saved} of {pairs} votes saved"
        if not self._waiting:
            self._pair.value = "No pair is left. Run the next cell to see how the judge did."
            return
        pair = self._waiting[-1]
        self._pair.value = (
            f"<b>The user said</b>{_turns(pair.said)}<b>How to judge</b>{_turns([pair.guidance])}"
            '<div style="display:flex;gap:1em">'
            f"{_SIDE.format('A', _turns(pair.a))}{_SIDE.format('B', _turns(pair.b))}</div>"
        )


def _turns(texts: Sequence[str]) -> str:
    numbered = ((f"Turn {n}: " if len(texts) > 1 else "") + text for n, text in enumerate(texts, 1))
    return "".join(_TEXT.format(escape(text)) for text in numbered)
