"""A trials table that is fit to publish: the same figures, without what must stay private."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from benchmaker import migrations, table
from benchmaker.analysis.checks import checks_in
from benchmaker.defaults import NOT_ATTEMPTED
from benchmaker.importers.files import quoted
from benchmaker.registry import CHECKS
from benchmaker.report.scrubbing import SHOWN_SETTINGS, scrub, scrub_command
from benchmaker.table import copies
from benchmaker.words import counted

__all__ = ["named_like", "public", "public_name", "scrub", "scrub_command", "task_alias"]

SHOWS_NOTHING = "This copy shows no prompts or answers."

_ABOUT = (
    *("id", "name", "claim", "source", "notes", "identity"),
    *("versions", "started", "origin", "part", "version"),
)
_EVIDENCE = ("stage_requested", "stage_reached", "size", "sampled")
_CONDITION = ("identity", "skill_identity", "agent_version")
_TASK_LABELS = ("task", "group", "category")
_BASELINE_NAMES = ("judgment_baseline", "judged_as")
_ID = re.compile(r"[\w./:#-]{1,100}", re.ASCII)
_ADDRESS = re.compile(
    r"https?://(?!(?:www\.)?git(?:hub|lab)\.com/)\S+"
)  # may name a model's server
_ALIAS = re.compile(r"task-[0-9a-f]{12}")


def public(trials: pd.DataFrame, *, transcripts: bool = True) -> pd.DataFrame:
    """Only what is known to be safe is carried over.

    A grader's words can quote the key, so the details of checks, errors, the judge's reasons and
    the findings of a pilot or review all go. So do held-out tasks' texts, and unknown columns.
    """
    whole, about = copies.marked(table.conform(trials)), table.about(trials)
    whole = whole.astype({name: kind for name, kind in table.JUDGED.items() if name in whole})
    names = [
        *table.TRIALS,
        *(name for name in table.JUDGED if name != "judgment_reason"),
        "own_model",
    ]
    names += ["prompt", "answer", "transcript", "diff", "checks"] if transcripts else []
    shown = whole[[name for name in names if name in whole]]
    shown.attrs = {}
    held_out = is_private(whole)
    # A simulated subject answers with the tasks' reference answers.
    secret = held_out | shown.simulated.fillna(False)
    for name in table.TEXTS.keys() & set(shown.columns):
        shown[name] = shown[name].astype("str").mask(secret)
    if "checks" in shown:
        shown["checks"] = _mapped(shown.checks, _bare_checks)
    shown["scorer_revision"] = _numbered_revisions(shown)
    hidden = whole[held_out] if transcripts else whole
    aliases = _aliases(hidden)
    shown = _scrubbed_table(shown, aliases)

    def clean(text: str) -> str:
        # A note can quote a task's name, as one about `--where` does.
        for name, alias in aliases.items() if "`" in text else ():
            text = text.replace(quoted([name]), f"`{alias}`")
        for name, shown_name in models.items():
            text = text.replace(name, shown_name)
        return scrub(text)

    models = {name: public_name(name) for name in whole.model.unique() if _ADDRESS.search(name)}
    facts = {name: about[name] for name in _ABOUT if name in about}
    facts["conditions"] = {
        public_name(model): {public_name(arm): _condition(each) for arm, each in of_model.items()}
        for model, of_model in about.get("conditions", {}).items()
    }
    if evidence := about.get("evidence"):
        facts["evidence"] = {
            **{name: evidence[name] for name in _EVIDENCE if name in evidence},
            "kinds": [_findings(kind) for kind in evidence.get("kinds", [])],
            "gates": [
                {name: gate[name] for name in ("stage", "gate", "met")}
                for gate in evidence.get("gates", [])
            ],
        }
    facts = _each_text(facts, clean)
    if command := about.get("command"):
        asked = (
            hidden.get("prompt", hidden.task[:0]).dropna().unique()
        )  # `--task` takes a query's text
        facts["command"] = scrub_command(str(command), dict.fromkeys(asked, "<task>") | aliases)
    shown["published"] = pd.Series(True, shown.index, "boolean")
    shows = _shows(shown)
    table.describe(
        shown, **facts, public=True, shows=shows or SHOWS_NOTHING, shows_texts=bool(shows)
    )
    return shown


def is_private(trials: pd.DataFrame) -> "pd.Series[bool]":
    """The trials of the tasks that are held out, under whatever id they were asked."""
    held_out = trials[table.is_held_out(trials.split) | trials.held_out_since.fillna(False)]
    return trials.task.isin(held_out.task) | trials.task_identity.isin(
        held_out.task_identity.dropna()
    )


def public_name(name: str) -> str:
    """Names that differed still do, so that no two tasks or arms become one."""
    hidden = scrub(_ADDRESS.sub("<address>", name), keep_last=True)
    return name if hidden == name else f"{hidden} ({_digest(name)[:8]})"


def task_alias(name: str) -> str:
    """What stands for a name that may not be shown: the same for it and its published forms."""
    return name if _ALIAS.fullmatch(name) else f"task-{_digest(public_name(name))[:12]}"


def named_like(trials: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The trials under the names that `other` uses, so that a published copy pairs with a run."""
    if not any(each.filter(["published"]).any(axis=None) for each in (trials, other)):
        return trials
    names = other.filter(["model", "task", "arm"]).astype("str")
    theirs: dict[str, str] = {
        task_alias(name): name for column in names for name in names[column].dropna().unique()
    }

    def their_name(name: object) -> str:
        return theirs.get(task_alias(str(name)), str(name))

    renamed = trials.filter(
        ["model", "task", "arm", "without_panel", "placebo_of", *_BASELINE_NAMES]
    )
    return trials.assign(**{name: _mapped(renamed[name], their_name) for name in renamed.columns})


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def _aliases(hidden: pd.DataFrame) -> dict[str, str]:
    """For tasks whose prompts are not shown. Other people's tables often name a task by its prompt.

    So a name stays only if it is a plain id, such as `ticket-12`, and is not known to be a prompt.
    """
    asked = [
        hidden.task[hidden.named_by_prompt.fillna(False)],
        hidden.get("prompt", hidden.task[:0]),
    ]
    prompts = {str(each).strip() for column in asked for each in column.dropna().unique()}
    names = {name for name in hidden.task.unique() if not _ID.fullmatch(name)}
    labels = {name for column in _TASK_LABELS for name in hidden[column].dropna().unique()}
    return {name: task_alias(name) for name in names | (labels & prompts)}


def _shows(shown: pd.DataFrame) -> str | None:
    """What this very copy gives away, in words for its page and for whoever publishes it."""
    texts = shown.filter(["prompt", "answer", "transcript", "diff"]).notna()
    if not texts.any(axis=None):
        return None
    tasks = shown.task[texts.any(axis="columns")].nunique()
    answered = texts.drop(columns="prompt", errors="ignore").any(axis="columns")
    solved = shown.task[answered & (shown.success.fillna(False) | (shown.score == 1))].nunique()
    said = f"This copy shows prompts or answers for {tasks:,} of "
    said += f"{counted(shown.task.nunique(), 'task')}."
    if solved:
        return f"{said} For {solved:,} it shows a right answer, which gives the answer key away."
    if answered.any():
        return f"{said} No answer earned full credit, but a part of one may still be right."
    return said


def _scrubbed_table(frame: pd.DataFrame, aliases: Mapping[str, str]) -> pd.DataFrame:
    def change(column: str) -> Callable[[str], str]:
        if column in _TASK_LABELS:
            return lambda name: aliases.get(name) or public_name(name)
        return scrub if column in table.TEXTS else public_name

    names = [name for name in frame.columns[frame.dtypes == "str"] if frame[name].count()]
    return frame.assign(**{name: _mapped(frame[name], change(name)) for name in names})


def _mapped(column: pd.Series, change: Callable[[str], str]) -> pd.Series:
    return column.map({text: change(text) for text in column.dropna().unique()}).astype("str")


def _numbered_revisions(trials: pd.DataFrame) -> pd.Series:
    """A hash of one task's key would confirm a guess at it; only differences matter here."""
    numbers = trials.scorer_revision.groupby(trials.task).rank(method="dense")
    mixed = numbers.groupby(trials.task).transform("max") > 1
    return numbers.astype("Int64").astype("str").where(mixed)


def _bare_checks(text: str) -> str:
    """A statement or a hidden test gives the key away by its name, so only our own names stay,
    and those of rules, which are no keys."""

    def bare(number: int, check: dict[str, Any]) -> dict[str, Any]:
        is_safe = check["name"] in CHECKS or check["metric"] == "adherence"
        detail = NOT_ATTEMPTED if check["detail"] == NOT_ATTEMPTED else ""
        return check | {"name": check["name"] if is_safe else f"check {number}", "detail": detail}

    return json.dumps([bare(*one) for one in enumerate(checks_in(text), 1)])


def _findings(kind: dict[str, Any]) -> dict[str, Any]:
    """Only those that were marked `public` where they were written."""
    marks = migrations.public_marks(kind)
    kept = [line for line, mark in zip(kind["findings"], marks, strict=False) if mark]
    withheld = kind.get("withheld", 0) + len(kind["findings"]) - len(kept)
    marks = [True] * len(kept)
    return {"kind": kind["kind"], "findings": kept, "public": marks, "withheld": withheld}


def _condition(condition: dict[str, Any]) -> dict[str, Any]:
    settings = condition.get("settings")
    kept = settings if isinstance(settings, dict) else {}
    return {
        **{name: condition.get(name) for name in _CONDITION},
        "settings": {name: kept[name] for name in SHOWN_SETTINGS if name in kept},
    }


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_each_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
