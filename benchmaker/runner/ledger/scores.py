"""What the graders found: each trial's scores, old ones included, and each pair's judgment."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from benchmaker.grading.grader import Grade, Judgment, Result
from benchmaker.runner.ledger.schema import ANSWERED, SPARE, Table


class Score(NamedTuple):
    revision: str
    score: float
    critical_failure: bool
    first_score: float | None


def _as_saved(result: Result) -> dict[str, object]:
    """Without the mark that few results have."""
    return {name: v for name, v in result._asdict().items() if v or name != "set_aside"}


class Scores(Table):
    def add(self, trial: int, revision: str, grade: Grade, first_score: float | None) -> None:
        self._run(
            "INSERT INTO scores VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(trial, revision, grade.score, grade.critical_failure, first_score),
                *(grade.regressions, grade.security_findings, grade.tampered),
                json.dumps([*map(_as_saved, grade.results)]),
            ),
        )

    def latest(self, trial: int) -> Score | None:
        sql = f"SELECT {', '.join(Score._fields)} FROM scores WHERE trial = ? ORDER BY id DESC"
        row = self._run(sql, (trial,)).fetchone()
        return Score(*row) if row else None

    def forget_superseded(self) -> None:
        self._run("DELETE FROM scores WHERE id NOT IN (SELECT max(id) FROM scores GROUP BY trial)")

    def means(self) -> list[tuple[str, str, int, float]]:
        """For each model and arm, how many trials are scored, and their mean."""
        return self._run(
            "SELECT model, arm, count(*), round(avg(score), 3) FROM trials JOIN scores "
            "ON scores.id = (SELECT max(id) FROM scores WHERE trial = trials.id) "
            "GROUP BY model, arm"
        ).fetchall()


class Judgments(Table):
    def save(self, trial: int, revision: str, baseline: str, judge: str, found: Judgment) -> None:
        self._run(
            "INSERT OR REPLACE INTO judgments (trial, revision, baseline, judge, "
            f"{', '.join(Judgment._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (trial, revision, baseline, judge, *found),
        )

    def forget(self, trials: Iterable[int]) -> None:
        """The judge's calls on their pairs are set aside, for when it is asked the same again."""
        listed, among = [json.dumps(list(trials))], "trial IN (SELECT value FROM json_each(?))"
        self._run(f"DELETE FROM judgments WHERE {among}", listed)
        self._run(
            f"UPDATE attempts SET step = '{SPARE}' WHERE step GLOB 'compare/*' AND {among}", listed
        )

    def judged(self) -> set[int]:
        """The trials that were compared with the baseline under their task's present scorer."""
        return self._values(
            "SELECT id FROM trials JOIN tasks USING (task) JOIN judgments ON trial = id "
            "WHERE judgments.revision = tasks.revision AND judgments.status = 'completed'"
        )

    def verdicts(self) -> set[tuple[int, str, str, str]]:
        columns = "trial, revision, verdict, verdict_swapped"
        return set(self._run(f"SELECT {columns} FROM judgments WHERE status = 'completed'"))

    def count_due(self, baseline: str) -> int:
        """Pairs that have both their answers, and no judgment."""
        return self._count(
            f"""trials JOIN tasks USING (task)
            WHERE json_extract(facts, '$.compared') AND arm != ?1 AND trials.status IN {ANSWERED}
            AND NOT EXISTS (SELECT 1 FROM judgments WHERE trial = trials.id
                AND revision = tasks.revision AND judgments.status = 'completed')
            AND EXISTS (SELECT 1 FROM trials AS other WHERE other.status IN {ANSWERED}
                AND (other.model, other.arm, other.task, other.repeat)
                    = (trials.model, ?1, trials.task, trials.repeat))""",
            (baseline,),
        )

    def an_error(self) -> str | None:
        return self._first("SELECT 'judge: ' || reason FROM judgments WHERE status != 'completed'")
