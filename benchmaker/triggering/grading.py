"""A query as a task, and its grader."""

import json
from functools import cached_property
from typing import cast

from benchmaker.grading.grade import Grade, LastingGraderFault, Result
from benchmaker.grading.grader import Context, Grader
from benchmaker.spec.identity import identity
from benchmaker.spec.task import Task
from benchmaker.subjects.answer import Answer
from benchmaker.subjects.wire import MALFORMED
from benchmaker.triggering.queries import Labels

UNDECIDED = "the reply ended before the model had decided"
_UNDER_WAY = 100  # characters of an answer that show that the model chose to go without a skill


class Query(Task):
    labels: Labels

    @classmethod
    def of(cls, text: str, labels: Labels) -> "Query":
        """Known by its text, so that sorting the file changes nothing."""
        name = f"query-{identity(text)[:10]}"
        return cls.model_construct(id=name, prompt=text, verbatim=True, labels=labels)

    @property
    def graded_by(self) -> list[str]:
        return ["triggers"]

    @property
    def scored(self) -> bool:
        return True

    @cached_property
    def key_identity(self) -> str:
        """Offering one more skill leaves a query that is another's as it was."""
        wanted = sorted(name for name in self.labels if self.labels[name])
        return identity(wanted, [] if wanted else sorted(self.labels))


class Fired(Grader):
    """Full credit where every skill with a label did as it should."""

    async def grade(self, answer: Answer, context: Context) -> Grade:
        fired, labels = answer.skills_loaded or (), cast(Query, self.task).labels
        is_cut = answer.stop_reason in ("truncated", "timeout", "max_cost")
        if is_cut and not (fired or answer.tool_calls) and len(answer.text) < _UNDER_WAY:
            setting = "max_tokens" if answer.stop_reason == "truncated" else answer.stop_reason
            raise LastingGraderFault(
                f"{UNDECIDED}; raise the model's `{setting}`, with a new --out"
            )
        if not fired and any(call.name == MALFORMED for call in answer.tool_calls or ()):
            raise LastingGraderFault("the model's tool call could not be read, so it is undecided")
        score = float(all((name in fired) == should for name, should in labels.items()))
        return Grade(score, [Result("fired", score, detail=json.dumps(fired))])
