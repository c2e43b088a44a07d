"""Every call to a model, alone or in a batch. It is entered before it is sent."""

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import NamedTuple

from benchmaker.runner.ledger.schema import FAULTS, IN_A_BATCH, SPARE, Table
from benchmaker.subjects.base import Fault, Reply, Usage


class Batch(NamedTuple):
    name: str  # ours, and unlike any other run's
    model: str
    subject: str  # the identity of the model's settings and address
    first_attempt: int
    last_attempt: int
    created: float
    newest_before: str | None  # the provider's newest batch before this one was sent
    provider_id: str | None = None  # unknown until the provider has confirmed it

    @property
    def size(self) -> int:
        return self.last_attempt - self.first_attempt + 1


class Batches(Table):
    """Those sent to providers. Each is entered, with its attempts, before it is sent."""

    def add(self, batch: Batch) -> None:
        self._run("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0)", batch)

    def confirm(self, batch: Batch, provider_id: str) -> Batch:
        self._run("UPDATE batches SET provider_id = ? WHERE name = ?", (provider_id, batch.name))
        return batch._replace(provider_id=provider_id)

    def close(self, batch: Batch) -> None:
        self._run("UPDATE batches SET collected = 1 WHERE name = ?", (batch.name,))

    def withdraw(self, batch: Batch) -> None:
        """It never reached the provider, so its calls were never made."""
        span = batch.first_attempt, batch.last_attempt
        self._run("DELETE FROM attempts WHERE id BETWEEN ? AND ?", span)
        self._run("DELETE FROM batches WHERE name = ?", (batch.name,))

    def open(self) -> list[Batch]:
        rows = self._run("SELECT * FROM batches WHERE NOT collected ORDER BY first_attempt")
        return [Batch._make(row[:-1]) for row in rows]

    def provider_ids(self) -> set[str]:
        return self._values("SELECT provider_id FROM batches WHERE provider_id IS NOT NULL")

    def steps_of(self, batch: Batch) -> dict[int, tuple[int, str]]:
        """The trial and the step of each of its attempts."""
        sql = "SELECT id, trial, step FROM attempts WHERE id BETWEEN ? AND ?"
        rows = self._run(sql, (batch.first_attempt, batch.last_attempt))
        return {attempt: (trial, step) for attempt, trial, step in rows}

    def waiting_steps(self) -> set[tuple[int, str]]:
        return set(self._run(f"SELECT trial, step FROM {IN_A_BATCH}"))

    def hold_answers(self) -> bool:
        """Whether a subject's answers are yet to be collected, and not only a judge's verdicts."""
        return self._count(f"{IN_A_BATCH} AND role != 'judge'") > 0

    def count_waiting(self) -> int:
        return sum(batch.size for batch in self.open())


_CHARGE = "cost_usd, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens"
_TOKENS = (
    "input_tokens + ifnull(cache_read_tokens,0) + ifnull(cache_write_tokens,0) + output_tokens"
)
_IN_COLUMNS = {"text", "usage", "cost_usd", "seconds", "changes"}
_IN_JSON = {field.name: field.default for field in fields(Reply) if field.name not in _IN_COLUMNS}
_READABLE = "answer IS NOT NULL AND fault IS NULL"
_INNER = "step GLOB '*/step/*'"  # a tool loop's calls before its last
_PLANNED = "trial IN (SELECT id FROM trials)"  # the others are of earlier versions
_HAS_QUESTION = "json_extract(reply, '$.question') IS NOT NULL"
_UNREADABLE = "'unreadable verdict'"


class Amount(NamedTuple):
    usd: float = 0
    tokens: float = 0

    def plus(self, other: "Amount") -> "Amount":
        return Amount(self.usd + other.usd, self.tokens + other.tokens)

    def at_least(self, other: "Amount") -> "Amount":
        return Amount(max(self.usd, other.usd), max(self.tokens, other.tokens))

    def within(self, other: "Amount") -> bool:
        return self.usd <= other.usd + 1e-12 and self.tokens <= other.tokens


class Metered(NamedTuple):
    """A call whose tokens are known, so that it can be priced."""

    id: int
    trial: int
    role: str
    step: str
    reused: bool
    cost_usd: float | None
    served_model: str | None
    price_terms: dict[str, str] | None
    billed: bool | None  # the server itself said what it cost
    requests: list[tuple[str, list[int | None]]] | None
    usage: Usage


class Attempts(Table):
    def begin(self, trial: int, step: str, role: str, reserved: Amount) -> int:
        """The new attempt's id."""
        entered = self._run(
            "INSERT INTO attempts (trial, step, role, started, reserved_usd, reserved_tokens) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            (trial, step, role, time.time(), *reserved),
        )
        return entered.lastrowid or 0

    def answer(self, attempt: int, reply: Reply, billed: bool) -> None:
        rest = {name: v for name, usual in _IN_JSON.items() if (v := getattr(reply, name)) != usual}
        said = reply.text, json.dumps(rest | {"billed": True} if billed else rest), reply.changes
        self._run(
            f"UPDATE attempts SET (answer, reply, changes, seconds, {_CHARGE}) "
            "= (?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
            (*said, reply.seconds, reply.cost_usd, *reply.usage, attempt),
        )

    def amend(self, trial: int, step: str, reply: Reply, new_step: str) -> None:
        """Add to a tool loop's step what came of it. Only the newest step keeps its files."""
        attempt, billed = self._run(
            "SELECT id, json_extract(reply, '$.billed') FROM attempts "
            f"WHERE trial = ? AND step = ? AND {_READABLE}",
            (trial, step),
        ).fetchone()
        self._run(f"UPDATE attempts SET changes = NULL WHERE trial = ? AND {_INNER}", (trial,))
        self._run("UPDATE attempts SET step = ? WHERE id = ?", (new_step, attempt))
        self.answer(attempt, reply, bool(billed))

    def fail(self, attempt: int, fault: Fault, cost: float | None, terms: dict[str, str]) -> None:
        said: dict[str, object] = {"began": fault.after_work_began}
        said |= {"price_terms": terms} if terms else {}
        said |= {"requests": fault.requests} if fault.requests else {}
        self._run(
            f"UPDATE attempts SET (fault, reply, {_CHARGE}) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
            (fault.message, json.dumps(said), cost, *fault.usage, attempt),
        )

    def reply(self, trial: int, step: str) -> Reply | None:
        row = self._run(
            f"SELECT answer, reply, changes, seconds, {_CHARGE} FROM attempts "
            f"WHERE trial = ? AND step = ? AND {_READABLE}",
            (trial, step),
        ).fetchone()
        if not row:
            return None
        text, rest, changes, seconds, cost, *usage = row
        kept = {"changes": changes, "seconds": seconds, "cost_usd": cost, "usage": Usage(*usage)}
        return Reply(text, **kept, **{k: v for k, v in json.loads(rest).items() if k in _IN_JSON})

    def trials_answered(self) -> set[int]:
        return self._values("SELECT trial FROM attempts WHERE answer IS NOT NULL")

    def subjects_answers(self) -> Iterator[tuple[int, str, str]]:
        """The trial, step and text of each, in the order they were asked."""
        return self._run(
            "SELECT trial, step, answer FROM attempts "
            f"WHERE role = 'subject' AND {_READABLE} AND NOT {_INNER} ORDER BY id"
        )

    def mark_unreadable(self, trial: int, step: str) -> None:
        self._run(
            f"UPDATE attempts SET fault = {_UNREADABLE} "
            f"WHERE trial = ? AND step = ? AND {_READABLE}",
            (trial, step),
        )

    def read_verdicts_again(self) -> None:
        """One that an earlier release could not read is paid for, and may be readable now."""
        self._run(
            "UPDATE attempts SET fault = NULL WHERE id IN (SELECT max(id) FROM attempts "
            "WHERE role = 'judge' AND answer IS NOT NULL GROUP BY trial, step "
            f"HAVING min(ifnull(fault = {_UNREADABLE}, 0)))"
        )

    def any_failed(self, trial: int) -> bool:
        return self._count("attempts WHERE trial = ? AND fault NOT NULL", (trial,)) > 0

    def first_started(self) -> float | None:
        """A reused call keeps the time of its first launch."""
        started: float | None = self._first(f"SELECT min(started) FROM attempts WHERE {_PLANNED}")
        return started

    def start_times(self) -> set[float]:
        return self._values(f"SELECT started FROM attempts WHERE {_PLANNED}")

    def note_question(self, trial: int, step: str, question: str) -> None:
        """Mark a verdict with a hash of what the judge was asked."""
        self._run(
            "UPDATE attempts SET reply = json_set(reply, '$.question', ?) "
            f"WHERE trial = ? AND step = ? AND {_READABLE}",
            (question, trial, step),
        )

    def set_verdicts_aside(self, tasks: Iterable[str], *, all_of_them: bool = False) -> None:
        """Those on these tasks' trials, so that each is used again only for the same question.

        One whose question is not known stays at its step, unless `all_of_them` go.
        """
        self._run(
            f"UPDATE attempts SET step = '{SPARE}' WHERE role = 'judge' AND (? OR {_HAS_QUESTION}) "
            "AND trial IN (SELECT id FROM trials WHERE task IN (SELECT value FROM json_each(?)))",
            [all_of_them, json.dumps(list(tasks))],
        )

    def take_spare(self, trial: int, step: str, question: str) -> None:
        """Give the step a verdict that was set aside, if it has none and one fits."""
        self._run(
            "UPDATE attempts SET step = ?2 WHERE id = (SELECT min(id) FROM attempts WHERE "
            f"trial = ?1 AND step = '{SPARE}' AND {_READABLE} AND "
            "json_extract(reply, '$.question') = ?3) AND NOT EXISTS (SELECT 1 FROM attempts "
            f"WHERE trial = ?1 AND step = ?2 AND {_READABLE})",
            (trial, step, question),
        )

    def spending(self) -> Amount:
        """In all of the run's versions. A call of unknown cost counts as what it reserved. One that
        was copied in reserved nothing, and is free."""
        row = self._run(
            "SELECT total(ifnull(cost_usd, reserved_usd)), "
            f"total(ifnull({_TOKENS}, iif(cost_usd = 0 AND answer IS NULL, 0, reserved_tokens))) "
            "FROM attempts WHERE reserved_usd IS NOT NULL"
        ).fetchone()
        return Amount(*row)

    def own_usd(self) -> float | None:
        """What this version has paid, where that is known."""
        usd: float | None = self._first(
            "SELECT sum(cost_usd) FROM attempts JOIN trials ON trials.id = trial "
            "WHERE reused_from IS NULL AND reserved_usd IS NOT NULL"
        )
        return usd

    def usual_use(self) -> dict[str, tuple[float | None, float | None]]:
        """For each model, the mean tokens in an answer, and the mean dollars of a trial."""
        rows = self._run(
            "SELECT model, avg(output_tokens), sum(cost_usd) / count(DISTINCT trial) FROM attempts "
            "JOIN trials ON trials.id = trial WHERE role = 'subject' AND answer IS NOT NULL "
            "GROUP BY model"
        )
        return {model: (tokens, usd) for model, tokens, usd in rows}

    def bill(self) -> tuple[int, int, float]:
        """The calls made here, how many of them are priced, and their cost."""
        calls, priced, usd = self._run(
            "SELECT count(*), count(cost_usd), total(cost_usd) FROM attempts "
            "LEFT JOIN trials ON trials.id = trial WHERE reused_from IS NULL"
        ).fetchone()
        return calls, priced, usd

    def dearest(self, *, priced: bool, counted: bool) -> Iterator[tuple[str, str, str, float, int]]:
        """For each role, model and arm, the most dollars and tokens that one answer took."""
        return self._run(
            f"SELECT role, model, arm, ifnull(max(cost_usd), 0), ifnull(max({_TOKENS}), 0) "
            "FROM attempts JOIN trials ON trials.id = trial "
            f"WHERE answer IS NOT NULL AND (cost_usd IS NOT NULL OR ?) AND ({_TOKENS} >= 0 OR ?) "
            "GROUP BY role, model, arm",
            (not priced, not counted),
        )

    def metered(self) -> Iterator[Metered]:
        for row in self._run(
            "SELECT attempts.id, trial, role, step, reused_from IS NOT NULL, cost_usd, "
            "json_extract(ifnull(reply, '{}'), '$.served_model', '$.price_terms', '$.billed', "
            "'$.requests'), "
            "input_tokens, cache_read_tokens, cache_write_tokens, output_tokens FROM attempts "
            "JOIN trials ON trials.id = trial WHERE input_tokens + output_tokens > 0"
        ):
            yield Metered._make((*row[:6], *json.loads(row[6]), Usage(*row[7:])))

    def reprice(self, costs: dict[int, float]) -> None:
        self._run_each("UPDATE attempts SET cost_usd = ?2 WHERE id = ?1", costs.items())

    def copy(
        self, source: "Attempts", trial: int, new_trial: int, judged: str, *, only_faults: bool
    ) -> None:
        """Another run's calls; its judge's are set aside, unless their step starts with `judged`.

        They reserve nothing here, which keeps them out of this run's budget.
        """
        kept = f"role, started, {_CHARGE}, seconds, fault, answer, reply, changes"
        for row in source._run(
            f"SELECT iif(role != 'judge' OR step GLOB ?2, step, '{SPARE}'), {kept} FROM attempts "
            f"WHERE trial = ?1 AND (role != 'judge' OR step GLOB ?2 OR {_HAS_QUESTION}) "
            f"AND (?3 OR {FAULTS}) ORDER BY id",
            (trial, f"{judged}*", not only_faults),
        ):
            marks = ", ?" * len(row)
            sql = f"INSERT INTO attempts (trial, step, {kept}) VALUES (?{marks})"
            self._run(sql, (new_trial, *row))
