"""The ledger's tables, and what the queries on them share."""

import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

_FORMAT_1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE tasks (
    task TEXT PRIMARY KEY, identity TEXT NOT NULL, revision TEXT NOT NULL, facts TEXT NOT NULL
);
CREATE TABLE conditions (
    model TEXT, arm TEXT, identity TEXT NOT NULL, facts TEXT NOT NULL, PRIMARY KEY (model, arm)
);
CREATE TABLE trials (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL, arm TEXT NOT NULL, task TEXT NOT NULL,
    repeat INTEGER NOT NULL, status TEXT NOT NULL DEFAULT 'not_launched', error TEXT,
    extension INTEGER NOT NULL, reused_from TEXT, finished TEXT,
    final_attempt INTEGER, stop_reason TEXT, turns INTEGER, rounds INTEGER, activated INTEGER,
    transcript TEXT,
    UNIQUE (model, arm, task, repeat)
);
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY, trial INTEGER NOT NULL, step TEXT NOT NULL, role TEXT NOT NULL,
    started REAL NOT NULL, reserved_usd REAL, reserved_tokens INTEGER, cost_usd REAL,
    input_tokens INTEGER, cache_read_tokens INTEGER, cache_write_tokens INTEGER,
    output_tokens INTEGER, seconds REAL, fault TEXT, answer TEXT, reply TEXT, changes BLOB
);
CREATE INDEX attempts_of_trial ON attempts (trial);
CREATE TABLE scores (
    id INTEGER PRIMARY KEY, trial INTEGER NOT NULL, revision TEXT NOT NULL, score REAL NOT NULL,
    critical_failure INTEGER NOT NULL, first_score REAL, regressions INTEGER,
    security_findings INTEGER, tampered INTEGER, checks TEXT NOT NULL
);
CREATE INDEX scores_of_trial ON scores (trial);
CREATE TABLE judgments (
    trial INTEGER, revision TEXT, baseline TEXT, judge TEXT NOT NULL, status TEXT NOT NULL,
    verdict TEXT, verdict_swapped TEXT, arm_characters INTEGER, baseline_characters INTEGER,
    reason TEXT, PRIMARY KEY (trial, revision, baseline)
);
"""
BATCHES = """batches (
    name TEXT PRIMARY KEY, model TEXT NOT NULL, subject TEXT NOT NULL,
    first_attempt INTEGER NOT NULL, last_attempt INTEGER NOT NULL, created REAL NOT NULL,
    newest_before TEXT, provider_id TEXT, collected INTEGER NOT NULL
)"""
MIGRATIONS = [_FORMAT_1, f"CREATE TABLE {BATCHES};"]  # each leads to the next format, from nothing
FORMAT = len(MIGRATIONS)

ANSWERED = "('completed', 'budget_exhausted')"  # the statuses of a trial that has an outcome
IN_A_BATCH = (  # the attempts whose answers are yet to be collected
    "batches CROSS JOIN attempts ON attempts.id BETWEEN first_attempt AND last_attempt "
    "WHERE NOT collected"
)
PAID_FOR = (  # of a trial
    "id IN (SELECT trial FROM attempts WHERE answer IS NOT NULL "
    f"UNION ALL SELECT trial FROM {IN_A_BATCH})"
)
SPARE = "spare"  # the step of a judge's call that nothing asks for now, and that may serve again
# Starts the key of a finding on whether a statement demands anything, and the step of its call.
SORTED = "statement/sorted/"
FAULTS = "fault IS NOT NULL AND answer IS NULL"  # of an attempt; one cut by a kill has neither


class Table:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._run, self._run_each = connection.execute, connection.executemany

    def _values(self, sql: str) -> set[Any]:
        return {value for (value,) in self._run(sql)}

    def _first(self, sql: str) -> Any | None:
        row = self._run(sql).fetchone()
        return row and row[0]

    def _count(self, rows: str, parameters: Sequence[object] = ()) -> int:
        return int(self._run(f"SELECT count(*) FROM {rows}", parameters).fetchone()[0])


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
