"""The queries that join the ledger's tables, to read a run's results."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from benchmaker.migrations import seems_begun
from benchmaker.runner.ledger.schema import ANSWERED, FAULTS, Table
from benchmaker.subjects.http_faults import refuses_up_front

MAX_TEXT = 50_000  # characters of an answer, transcript or diff; the ledger keeps them whole


def _clipped(text: str) -> str:
    return f"iif(length({text}) > {MAX_TEXT}, substr({text}, 1, {MAX_TEXT}) || ' [...]', {text})"


def _total(column: str) -> str:
    """Unknown where any answered call's is."""
    return f"iif(max(answer IS NOT NULL AND {column} IS NULL), NULL, sum({column})) AS {column}"


TOKENS = ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"]
_TRIALS = """
SELECT trials.id, model, arm, task, repeat, status, extension AS look, reused_from, stop_reason,
    turns, rounds, activated, error, score, critical_failure, first_score, regressions,
    security_findings, tampered, checks, json_extract(final.reply, '$.sandbox') AS sandbox,
    nullif(json_extract(final.reply, '$.reply_id'), '') AS reply_id,
    iif(json_extract(tasks.facts, '$.tier') = 'repo', score, score + (
        SELECT sum(gain * weight) / sum(weight) FROM (
            SELECT json_extract(value, '$.lenient') - json_extract(value, '$.score') AS gain,
                1.0 * ifnull(json_extract(value, '$.weight'), 1) AS weight FROM json_each(checks)
            WHERE json_extract(value, '$.metric') IS NOT 'adherence'
        ) WHERE gain IS NOT NULL
    )) AS lenient_score,
    iif(instr(checks, '"adherence"'), (
        SELECT sum(json_extract(value, '$.score') * json_extract(value, '$.weight'))
            / total(json_extract(value, '$.weight'))
        FROM json_each(checks) WHERE json_extract(value, '$.metric') = 'adherence'
    ), NULL) AS adherence,
    iif(instr(checks, '"set_aside": true'), (
        SELECT nullif(total(json_extract(value, '$.weight')) = 0, 0) FROM json_each(checks)
    ), NULL) AS demands_nothing,
    iif(instr(checks, '"set_aside": true'), (
        SELECT group_concat(key) FROM json_each(checks) WHERE json_extract(value, '$.set_aside')
    ), NULL) AS set_aside,
    (SELECT score FROM scores WHERE trial = trials.id AND id < latest.id ORDER BY id DESC)
        AS previous_score
    {texts}
FROM trials JOIN tasks USING (task)
LEFT JOIN attempts AS final ON final.id = final_attempt
LEFT JOIN scores AS latest ON latest.id =
    (SELECT max(id) FROM scores WHERE trial = trials.id AND revision = tasks.revision)
{where} ORDER BY trials.id
"""
_TEXTS = f"""
    , {_clipped("final.answer")} AS answer, {_clipped("transcript")} AS transcript,
    {_clipped("json_extract(final.reply, '$.diff')")} AS diff
"""
_SPEND = f"""
SELECT trial AS id, count(*) AS attempts, count(*) - count(cost_usd) AS unpriced_attempts,
    count(*) FILTER (WHERE cost_usd = 0 AND (answer IS NULL OR role = 'verifier')) AS free_attempts,
    group_concat(iif(role = 'subject', json_extract(reply, '$.served_model'), NULL), ', ')
        AS served_model,
    sum(cost_usd) FILTER (WHERE json_extract(reply, '$.price_terms.processing') = 'batch')
        AS batch_saving_usd,
    sum(cost_usd - cost_usd / json_extract(reply, '$.price_terms.peak')) AS peak_surcharge_usd,
    sum(seconds) AS seconds, {", ".join(map(_total, ["cost_usd", *TOKENS]))}
FROM attempts WHERE role != 'judge' GROUP BY trial
"""
_JUDGE_SPEND = f"""
SELECT trial AS id, {_total("cost_usd")} FROM attempts
WHERE role = 'judge' AND step GLOB ? AND (answer IS NOT NULL OR cost_usd > 0) GROUP BY trial
"""
_JUDGMENTS = """
SELECT trial AS id, judgments.status, verdict, verdict_swapped, arm_characters,
    baseline_characters, reason
FROM judgments JOIN trials ON trials.id = trial JOIN tasks USING (task, revision)
"""


class Rows(NamedTuple):
    """The first column is a trial's `id`."""

    columns: list[str]
    values: list[tuple[Any, ...]]


class Results(Table):
    def trials(self, *, texts: bool, only: Collection[int] | None = None) -> Rows:
        where = "" if only is None else "WHERE trials.id IN (SELECT value FROM json_each(?))"
        listed = [] if only is None else [json.dumps(list(only))]
        return self._rows(_TRIALS.format(texts=_TEXTS if texts else "", where=where), *listed)

    def spend(self) -> Rows:
        """On each trial's subject and verifiers."""
        return self._rows(_SPEND)

    def judge_spend(self, kind_of_step: str) -> Rows:
        return self._rows(_JUDGE_SPEND, f"{kind_of_step}/*")

    def judgments(self) -> Rows:
        return self._rows(_JUDGMENTS)

    def breakdowns(self) -> Counter[int]:
        """Each trial's faults that came after work began. A retry of one is a second chance."""
        rows = self._run(
            "SELECT trial, json_extract(reply, '$.began'), fault, cost_usd FROM attempts "
            f"WHERE {FAULTS} AND role != 'judge'"
        )
        return Counter(
            trial
            for trial, began, message, cost in rows
            if (seems_begun(message, cost, refuses_up_front) if began is None else began)
        )

    def changes(self) -> Iterator[tuple[str, str, str, int, bytes, str]]:
        """Model, arm, task, repeat, changes and diff of each answered repo trial."""
        return self._run(
            "SELECT model, arm, task, repeat, changes, ifnull(json_extract(reply, '$.diff'), '') "
            "FROM trials JOIN attempts ON attempts.id = final_attempt "
            f"WHERE status IN {ANSWERED} AND changes IS NOT NULL ORDER BY trials.id"
        )

    def final_changes(self) -> Iterator[tuple[int, bytes]]:
        """By trial: those that fell short first, and among them the first repeats."""
        return self._run(
            "SELECT id, (SELECT changes FROM attempts WHERE attempts.id = final_attempt) FROM ("
            "SELECT trials.id, final_attempt FROM trials JOIN attempts ON attempts.id = "
            "final_attempt WHERE length(changes) ORDER BY (SELECT score FROM scores "
            "WHERE trial = trials.id ORDER BY id DESC) = 1, repeat, task, trials.id LIMIT -1)"
        )

    def tool_calls(self) -> Iterator[tuple[int, str, str]]:
        """Trial, step and calls as JSON, of each of the subjects' replies that has some."""
        return self._run(
            "SELECT trial, step, json_extract(reply, '$.tool_calls') FROM attempts WHERE role = "
            "'subject' AND answer IS NOT NULL AND json_array_length(reply, '$.tool_calls') "
            "ORDER BY id"
        )

    def answers(self, repeats: int) -> Iterator[tuple[str, str, Any, str | None, str, str]]:
        """Model, task, score, checks as JSON, answer and diff of each of the first repeats."""
        return self._run(
            "SELECT model, task, score, checks, answer, ifnull(json_extract(reply, '$.diff'), '') "
            "FROM trials JOIN attempts ON attempts.id = final_attempt LEFT JOIN scores "
            "ON scores.id = (SELECT max(id) FROM scores WHERE trial = trials.id) "
            f"WHERE status IN {ANSWERED} AND repeat <= ? ORDER BY repeat",
            (repeats,),
        )

    def first_answered(self) -> list[tuple[str, str, str]]:
        """The model's settings as JSON, the task and its identity, of each first repeat."""
        return self._run(
            "SELECT json_extract(conditions.facts, '$.settings'), task, tasks.identity "
            "FROM trials JOIN tasks USING (task) JOIN conditions USING (model, arm) "
            f"WHERE status IN {ANSWERED} AND repeat = 1"
        ).fetchall()

    def _rows(self, sql: str, *parameters: str) -> Rows:
        found = self._run(sql, parameters)
        return Rows([column[0] for column in found.description], found.fetchall())
