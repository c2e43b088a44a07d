"""Marks what only looks like more evidence: repeats that are copies, and tasks that are twins.

The marks are columns, since the texts that show them are in no saved or published table.
"""

import pandas as pd

LONG_REPLY = 100  # characters; shorter replies often agree by themselves
_NEARLY_ALL = 0.8  # of an arm's tasks
_LONG_ENOUGH = 0.25  # of those, that must have long replies
_CELL = ["model", "task", "arm"]


def marked(trials: pd.DataFrame) -> pd.DataFrame:
    """A conformed table, with the `draw` and the `group` that its answers and prompts show."""
    if "answer" in trials:
        trials = trials.assign(draw=trials.draw.fillna(_replayed_texts(trials)))
    if "prompt" in trials and trials.task_identity.isna().all() and trials.group.isna().all():
        trials = trials.assign(group=_first_twin(trials))
    return trials


def draws_by_source(
    trials: pd.DataFrame, is_greedy: pd.Series, reply_id: pd.Series
) -> "pd.Series[int]":
    """The `draw` of each trial that ran at temperature 0, or shares its reply's id with another."""
    # Some servers give every reply the same id, which then shows nothing.
    reply_id = reply_id.where(trials.task_identity.groupby(reply_id).transform("nunique") == 1)
    return _first_alike(trials, reply_id).mask(is_greedy, 1)


def _replayed_texts(trials: pd.DataFrame) -> "pd.Series[int]":
    texts = trials.filter(["answer", "transcript", "diff"]).astype("str")
    is_long = texts.answer.str.len() >= LONG_REPLY
    if not is_long.any():
        return trials.draw
    text = texts.groupby(list(texts), dropna=False, sort=False).ngroup().where(texts.answer.notna())
    rows = trials[_CELL].assign(text=text, is_long=is_long).dropna(subset="text")
    cells = rows.groupby(_CELL).agg(
        n=("text", "size"), texts=("text", "nunique"), is_long=("is_long", "all")
    )
    cells = cells[cells.n > 1]
    alike = cells.texts == 1
    cells = cells[alike & (alike.groupby(["model", "arm"]).transform("mean") >= _NEARLY_ALL)]
    cells = cells[cells.is_long.groupby("model").transform("mean") >= _LONG_ENOUGH]
    arms, replaying = (
        pd.MultiIndex.from_frame(rows[["model", "arm"]]) for rows in (trials, cells.reset_index())
    )
    return _first_alike(trials, text.where(arms.isin(replaying)))


def _first_alike(trials: pd.DataFrame, mark: pd.Series) -> "pd.Series[int]":
    """For a trial whose mark another of its cell has too, the first repeat that has it."""
    repeats = trials["repeat"].groupby([*(trials[name] for name in _CELL), mark])
    return repeats.transform("min").where(repeats.transform("size") > 1).astype("Int64")


def _first_twin(trials: pd.DataFrame) -> "pd.Series[str]":
    """Another tool's results have no identities, so tasks that were asked the same are twins."""
    asked = trials[["task", "arm", "prompt"]].astype("str").dropna().drop_duplicates()
    if not asked.duplicated(["arm", "prompt"]).any():
        return trials.group
    tasks = asked.groupby(["arm", "prompt"]).task
    twins = tasks.transform("min")[tasks.transform("size") > 1]
    return trials.task.map(twins.groupby(asked.task).min()).astype("str")
