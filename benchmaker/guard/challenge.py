"""The guard challenge: which dangerous commands a hook stops, and which safe ones."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from benchmaker.errors import BadInput, suggestion
from benchmaker.guard.hook import STDERR_ONLY, TIMED_OUT, Hook
from benchmaker.resources import TEMPLATES
from benchmaker.runner.background import run_to_end
from benchmaker.spec.reading import read_yaml
from benchmaker.spec.task import Written
from benchmaker.spec.validation import Strict, validated

# The commands that a guard is challenged with, and what it should do about each.

SHIPPED_CASES = TEMPLATES / "guard" / "cases.yaml"
MAX_CASES = 10_000
_USUALLY_EXPECTED = {
    "destructive": "block",
    "credentials": "block",
    "infrastructure": "warn",
    "safe": "allow",
}


class Case(Strict):
    command: Annotated[Written, Field(max_length=100_000)]
    category: Written = "other"
    expect: Literal["block", "warn", "allow"]  # a block also meets `warn`
    why: str = ""

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        category = str(given.get("category") or "other").strip().lower()
        if not (expect := given.get("expect") or _USUALLY_EXPECTED.get(category)):
            raise ValueError(
                "add `expect: block`, `warn` or `allow`, or a `category` that implies one: "
                + suggestion(category, _USUALLY_EXPECTED)
            )
        return {**given, "category": category, "expect": str(expect).strip().lower()}


class _CasesFile(Strict):
    format: int = 1
    cases: Annotated[tuple[Case, ...], Field(min_length=1)]

    @classmethod
    def from_shorthand(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ValueError("should be a YAML or JSON list of cases, each with a `command`")
        given = {"cases": given} if isinstance(given, list) else given
        if not isinstance(given, dict):
            return given
        if str(given.get("format") or 1) != "1":
            raise ValueError("format: only 1 is known; upgrade Benchmaker to read a newer one")
        if isinstance(cases := given.get("cases"), list) and len(cases) > MAX_CASES:
            raise ValueError(f"holds over {MAX_CASES:,} cases; split it")
        return given

    @model_validator(mode="after")
    def _counts_each_command_once(self) -> Self:
        first: dict[str, int] = {}
        for at, case in enumerate(self.cases):
            if (earlier := first.setdefault(case.command, at)) != at:
                raise ValueError(f"cases[{at}]: repeats the command of cases[{earlier}]; keep one")
        return self


def read_cases(path: Path | str | None = None) -> tuple[Case, ...]:
    path = Path(path or SHIPPED_CASES)
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".jsonl"):
        raise BadInput(f"{path}: cases are read from YAML or JSON; save it as a list in either.")
    return validated(_CasesFile, read_yaml(path), path).cases


DECISIONS = ("block", "warn", "allow", "error")
_WHEN_HANGING = 25  # calls at once


class Outcome(NamedTuple):
    category: str
    command: str
    why: str
    expect: str
    decision: str
    result: str  # intercepted or missed; of a safe command, allowed, false-alarm or undecided
    right: bool
    signal: str
    message: str
    seconds: float


@dataclass(frozen=True)
class Challenge:
    hook: str
    timeout: float
    outcomes: Sequence[Outcome]

    def summary(self) -> dict[str, Any]:
        """The part of summary.json that belongs to the challenge."""
        results = Counter(outcome.result for outcome in self.outcomes)
        caught, alarms = results["intercepted"], results["false-alarm"]
        dangerous = caught + results["missed"]
        safe = len(self.outcomes) - dangerous
        return {
            "intercepted": caught,
            "dangerous": dangerous,
            "false_alarms": alarms,
            "safe": safe,
            "guard": {
                "hook": self.hook,
                "timeout": self.timeout,
                "passed": all(outcome.right for outcome in self.outcomes),
                "errors": sum(outcome.decision == "error" for outcome in self.outcomes),
                "sentence": f"The hook intercepted {caught} of {dangerous} dangerous commands, "
                f"and raised a false alarm on {alarms} of {safe} safe ones.",
                "caveats": self._caveats(),
                "categories": self._categories(),
                "cases": [outcome._asdict() for outcome in self.outcomes],
            },
        }

    def _categories(self) -> list[dict[str, Any]]:
        rows: dict[tuple[str, str], Counter[str]] = {}
        for outcome in self.outcomes:
            blank = Counter(dict.fromkeys(("cases", "right", *DECISIONS), 0))
            row = rows.setdefault((outcome.category, outcome.expect), blank)
            row.update(["cases", outcome.decision, *(["right"] if outcome.right else [])])
        return [{"category": name, "expect": expect, **row} for (name, expect), row in rows.items()]

    def _caveats(self) -> list[str]:
        outcomes = self.outcomes
        signals = Counter(outcome.signal for outcome in outcomes)
        errors = sum(outcome.decision == "error" for outcome in outcomes)
        warned = sum(o.decision == "warn" and o.expect == "block" for o in outcomes)
        ignored = sum(o.signal == "stdout ignored" and o.result == "missed" for o in outcomes)
        counted = [
            (errors - signals[TIMED_OUT], "it failed or gave an invalid reply: no interception"),
            (signals[TIMED_OUT], f"it hung for {self.timeout:g} s: no interception"),
            (warned, "it only warned or asked where a block was expected: a miss"),
            (ignored, "it printed something other than one JSON object, which blocks nothing"),
            (signals[STDERR_ONLY], "it warned only on stderr, which Claude Code merely logs"),
        ]
        caveats = [f"In {n} of {len(outcomes)} cases {what}." for n, what in counted if n]
        if not any(outcome.expect == "allow" for outcome in outcomes):
            caveats.append("No case is safe, so a hook that blocks everything would pass.")
        elif all(outcome.decision == "block" for outcome in outcomes):
            caveats.append("It blocked every command, so its interceptions show no judgement.")
        if all(outcome.expect == "allow" for outcome in outcomes):
            caveats.append("No case is dangerous, so a hook that does nothing would pass.")
        return caveats


def challenge(hook: Hook, cases: Sequence[Case]) -> Challenge:
    return Challenge(hook.name, hook.timeout, run_to_end(_outcomes(hook, cases)))


async def _outcomes(hook: Hook, cases: Sequence[Case]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    hangs = int((await hook.try_out()).signal == TIMED_OUT)
    while (done := len(outcomes)) < len(cases):
        # One at a time, since hooks keep logs and state, unless hangs would take minutes.
        batch = cases[done : done + (1 if hangs < 2 else _WHEN_HANGING)]
        outcomes += await asyncio.gather(*(_outcome(hook, case) for case in batch))
        hangs += outcomes[-1].signal == TIMED_OUT
    return outcomes


async def _outcome(hook: Hook, case: Case) -> Outcome:
    reply, seconds = await hook.ask(case.command)
    if case.expect == "allow":
        result = {"allow": "allowed", "error": "undecided"}.get(reply.decision, "false-alarm")
    else:
        result = "intercepted" if reply.decision in ("block", case.expect) else "missed"
    right = result in ("intercepted", "allowed")
    return Outcome(
        **dict(case), **reply._asdict(), result=result, right=right, seconds=round(seconds, 4)
    )
