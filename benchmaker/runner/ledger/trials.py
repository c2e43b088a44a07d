"""What a run measures: its tasks, its conditions, and how far each planned trial has got."""

import json
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from benchmaker.runner.ledger.schema import ANSWERED, FAULTS, PAID_FOR, Table
from benchmaker.runner.ledger.scores import Judgments


class SavedTask(NamedTuple):
    task: str
    identity: str
    revision: str  # of its scorer
    facts: dict[str, Any]


class SavedCondition(NamedTuple):
    model: str
    arm: str
    identity: str
    facts: dict[str, Any]


class Tasks(Table):
    def all(self, among: Iterable[str] | None = None) -> list[SavedTask]:
        rows = self._run(
            "SELECT * FROM tasks WHERE ?1 IS NULL OR task IN (SELECT value FROM json_each(?1))",
            [None if among is None else json.dumps(list(among))],
        )
        return [SavedTask(name, given, rev, json.loads(facts)) for name, given, rev, facts in rows]

    def counts(self) -> tuple[int, int]:
        """All of them, run or not, and those that are held out."""
        held_out = "tasks WHERE json_extract(facts, '$.split') = 'held-out'"
        return self._count("tasks"), self._count(held_out)

    def with_an_answer(self) -> set[str]:
        return self._values(f"SELECT task FROM trials WHERE {PAID_FOR}")

    def with_an_outcome(self) -> dict[str, str]:
        """The identity of each."""
        seen = f"SELECT task FROM trials WHERE status IN {ANSWERED}"
        return dict(self._run(f"SELECT task, identity FROM tasks WHERE task IN ({seen})"))

    def save(self, tasks: Iterable[SavedTask]) -> None:
        rows = ((*task[:3], json.dumps(task.facts)) for task in tasks)
        self._run_each("INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?)", rows)

    def remove(self, names: Iterable[str]) -> None:
        self._run_each("DELETE FROM tasks WHERE task = ?", ((name,) for name in names))


class Conditions(Table):
    def all(self) -> list[SavedCondition]:
        rows = self._run("SELECT * FROM conditions")
        return [SavedCondition(m, arm, given, json.loads(facts)) for m, arm, given, facts in rows]

    def with_an_answer(self) -> set[tuple[str, str]]:
        return set(self._run(f"SELECT model, arm FROM trials WHERE {PAID_FOR}"))

    def save(self, conditions: Iterable[SavedCondition]) -> None:
        rows = ((*one[:3], json.dumps(one.facts)) for one in conditions)
        self._run_each("INSERT OR REPLACE INTO conditions VALUES (?, ?, ?, ?)", rows)

    def remove(self, models_and_arms: Iterable[tuple[str, str]]) -> None:
        self._run_each("DELETE FROM conditions WHERE model = ? AND arm = ?", models_and_arms)


Names = tuple[str, str, str, int]  # a trial's model, arm, task and repeat

_TRIED = "id IN (SELECT trial FROM attempts)"


class Ending(NamedTuple):
    """How a trial's conversation ended."""

    last_step: str
    stop_reason: str
    turns: int | None
    rounds: int | None
    activated: bool | None
    transcript: str | None


class Measured(NamedTuple):
    """A trial, known by what it measures, which holds from one run to another."""

    id: int
    condition_identity: str
    task: str
    task_identity: str
    repeat: int
    arm: str
    scorer_revision: str
    look: int
    ended: str | None  # when its conversation did, in whichever run paid for it
    began: float | None  # its first call's time, by which a copy of it is known


class Timed(NamedTuple):
    """When a trial was answered, and by which model."""

    id: int
    model: str
    arm: str
    task: str
    is_reused: bool
    ended: datetime | None
    served: str | None


class Trials(Table):
    def count(self) -> int:
        return self._count("trials")

    def ids(self) -> dict[Names, int]:
        rows = self._run("SELECT model, arm, task, repeat, id FROM trials")
        return {row[:4]: row[4] for row in rows}

    def lacking_answers(self) -> set[Names]:
        """Those that nothing has been paid for."""
        return set(self._run(f"SELECT model, arm, task, repeat FROM trials WHERE NOT {PAID_FOR}"))

    def answered(self) -> set[int]:
        """Those with an outcome."""
        return self._where(f"status IN {ANSWERED}")

    def failed(self) -> set[int]:
        return self._where("status LIKE '%error'")

    def begun(self) -> set[int]:
        return self._where(f"status LIKE '%error' OR {_TRIED}")

    def not_needed(self) -> set[int]:
        return self._where("status = 'not_needed'")

    def ended(self) -> list[tuple[int, str, str, str, int]]:
        """The id and names of each whose conversation is over, scored or not."""
        return self._run(
            "SELECT id, model, arm, task, repeat FROM trials WHERE final_attempt IS NOT NULL"
        ).fetchall()

    def count_unfinished(self) -> int:
        return self._count(f"trials WHERE status NOT IN {ANSWERED} AND status != 'not_needed'")

    def any_seen(self) -> bool:
        return self._count("trials WHERE finished IS NOT NULL") > 0

    def any_own_answer(self) -> bool:
        answered = "id IN (SELECT trial FROM attempts WHERE answer IS NOT NULL)"
        return self._count(f"trials WHERE reused_from IS NULL AND {answered}") > 0

    def count_ended(self) -> int:
        return self._count("trials WHERE final_attempt IS NOT NULL")

    def any_paid_for(self) -> bool:
        return self._count(f"trials WHERE {PAID_FOR}") > 0

    def any_reused(self) -> bool:
        return self._count("trials WHERE reused_from IS NOT NULL") > 0

    def an_error(self) -> str | None:
        return self._first("SELECT task || ': ' || error FROM trials WHERE error IS NOT NULL")

    def planned(self) -> list[Measured]:
        return self._measured("1")

    def any_untried(self) -> bool:
        return self._count(f"trials WHERE NOT {_TRIED}") > 0

    def untried(self, conditions: Collection[str] | None = None) -> list[Measured]:
        """Those of the conditions with these identities, or of all."""
        among = "?1 IS NULL OR conditions.identity IN (SELECT value FROM json_each(?1))"
        listed = None if conditions is None else json.dumps(list(conditions))
        return self._measured(f"NOT {_TRIED} AND ({among})", listed)

    def timed(self) -> list[Timed]:
        rows = self._run(
            "SELECT trials.id, model, arm, task, reused_from IS NOT NULL, "
            "ifnull(reused_from, finished), (SELECT json_extract(reply, '$.served_model') FROM "
            "attempts WHERE trial = trials.id AND role = 'subject' AND answer IS NOT NULL) "
            "FROM trials"
        )
        return [Timed._make((*row, at and datetime.fromisoformat(at), by)) for *row, at, by in rows]

    def reusable(self) -> list[Measured]:
        faulty = f"id IN (SELECT trial FROM attempts WHERE {FAULTS})"
        return self._measured(f"final_attempt IS NOT NULL OR {faulty}")

    def next_looks(self) -> dict[tuple[str, str], int]:
        """For each model and arm whose results have been seen, the `look` of further trials."""
        rows = self._run(
            "SELECT model, arm, max(extension) + 1 FROM trials GROUP BY model, arm "
            "HAVING count(finished)"
        )
        return {(model, arm): look for model, arm, look in rows}

    def add(self, trials: Iterable[Names], looks: Mapping[tuple[str, str], int]) -> None:
        self._run_each(
            "INSERT OR IGNORE INTO trials (model, arm, task, repeat, extension) VALUES (?,?,?,?,?)",
            ((*names, looks.get(names[:2], 0)) for names in trials),
        )

    def remove(self, ids: Iterable[int]) -> None:
        """Their calls stay on the bill, and the pairs that they were in are no longer judged."""
        listed, among = [json.dumps(list(ids))], "IN (SELECT value FROM json_each(?))"
        paired = self._run(
            "SELECT other.id FROM trials AS gone CROSS JOIN conditions USING (model) "
            "CROSS JOIN trials AS other ON (other.model, other.arm, other.task, other.repeat) = "
            "(gone.model, conditions.arm, gone.task, gone.repeat) "
            f"WHERE gone.id {among} AND gone.arm = "
            "(SELECT json_extract(value, '$') FROM meta WHERE key = 'baseline')",
            listed,
        )
        Judgments(self.connection).forget([number for (number,) in paired])
        for table in ("scores", "judgments"):
            self._run(f"DELETE FROM {table} WHERE trial {among}", listed)
        self._run(
            "UPDATE attempts SET answer = iif(answer IS NULL, NULL, ''), reply = NULL, "
            f"changes = NULL WHERE trial {among}",
            listed,
        )
        self._run(f"DELETE FROM trials WHERE id {among}", listed)

    def clear(self, ids: Collection[int]) -> None:
        """Plan them anew, with no answer."""
        rows = self._run(
            "SELECT model, arm, task, repeat, extension FROM trials "
            "WHERE id IN (SELECT value FROM json_each(?))",
            [json.dumps(list(ids))],
        ).fetchall()
        self.remove(ids)
        for *names, look in rows:
            self.add([tuple(names)], {tuple(names[:2]): look})

    def remove_repeats_above(self, repeats: int) -> int:
        """How many went. Any that has an answer stays."""
        sql = f"DELETE FROM trials WHERE repeat > ? AND NOT {PAID_FOR}"
        return self._run(sql, (repeats,)).rowcount

    def end(self, trial: int, ending: Ending, status: str | None = None) -> None:
        """With no `status`, it is yet to be graded."""
        self._run(
            "UPDATE trials SET final_attempt = (SELECT max(id) FROM attempts WHERE "
            "trial = trials.id AND step = ?1 AND answer IS NOT NULL), stop_reason = ?2, "
            "turns = ?3, rounds = ?4, activated = ?5, transcript = ?6, "
            "finished = ifnull(finished, strftime('%Y-%m-%dT%H:%M:%S+00:00')), "
            "status = ifnull(?7, status), error = iif(?7 IS NULL, error, NULL) WHERE id = ?8",
            (*ending, status, trial),
        )

    def set_status(self, trial: int, status: str, error: str | None = None) -> None:
        self._run("UPDATE trials SET status = ?, error = ? WHERE id = ?", (status, error, trial))

    def mark(self, trials: Iterable[int], status: str) -> None:
        self._run(
            "UPDATE trials SET status = ? WHERE id IN (SELECT value FROM json_each(?))",
            (status, json.dumps(list(trials))),
        )

    def spare_models_without(self, wanted: Iterable[int]) -> None:
        """A model with no wanted trial left to launch is settled, and needs none of the rest."""
        self._run(
            "UPDATE trials SET status = 'not_needed' WHERE status = 'not_launched' "
            "AND model NOT IN (SELECT model FROM trials WHERE status = 'not_launched' "
            "AND id IN (SELECT value FROM json_each(?)))",
            [json.dumps(list(wanted))],
        )

    def mark_all_reused(self) -> None:
        self._run("UPDATE trials SET reused_from = finished WHERE reused_from IS NULL")

    def mark_reused(self, trial: int, ended: str | None) -> None:
        self._run("UPDATE trials SET reused_from = ? WHERE id = ?", (ended, trial))

    def set_looks(self, looks: Iterable[tuple[int, int]]) -> None:
        self._run_each("UPDATE trials SET extension = ?2 WHERE id = ?1", looks)

    def unscore(self, tasks: Iterable[str]) -> int:
        """How many of these tasks' trials now wait for a new scorer."""
        return self._run(
            "UPDATE trials SET status = 'grader_error', error = 'not graded under the new scorer' "
            "WHERE final_attempt IS NOT NULL AND task IN (SELECT value FROM json_each(?))",
            [json.dumps(list(tasks))],
        ).rowcount

    def _where(self, condition: str) -> set[int]:
        return self._values(f"SELECT id FROM trials WHERE {condition}")

    def _measured(self, condition: str, *parameters: object) -> list[Measured]:
        rows = self._run(
            "SELECT id, conditions.identity, task, tasks.identity, repeat, arm, revision, "
            "extension, iif(final_attempt IS NULL, NULL, ifnull(reused_from, finished)), "
            "(SELECT min(started) FROM attempts WHERE trial = trials.id) "
            "FROM trials JOIN tasks USING (task) JOIN conditions USING (model, arm) "
            f"WHERE {condition}",
            parameters,
        )
        return list(map(Measured._make, rows))
