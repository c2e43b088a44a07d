"""Plays one trial: the prompt, its follow-ups and the panel's rounds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import TypeVar

from pydantic import BaseModel, StrictBool

from benchmaker.grading.grader import each_of
from benchmaker.grading.verdicts import prompt, verdict
from benchmaker.runner.calls import Calls
from benchmaker.runner.ledger import Ledger
from benchmaker.runner.plan import Trial, verifiers_of
from benchmaker.spec.arm import Arm, Verifier
from benchmaker.spec.model import Model
from benchmaker.spec.task import Task
from benchmaker.subjects.apis import calls_in
from benchmaker.subjects.base import Answer, Files, Message, Reply, Request, final_answer

MAX_REASON = 4000  # characters that one verifier may send back

Item = TypeVar("Item")


@dataclass
class Conversation:
    replies: list[Reply] = field(default_factory=list)  # to the prompt and to each follow-up
    revisions: list[Reply] = field(default_factory=list)  # of the last, after it was sent back
    messages: list[Message] = field(default_factory=list)
    last_step: str = ""

    @property
    def final(self) -> Reply:
        return (self.revisions or self.replies)[-1]

    @property
    def answer(self) -> Answer:
        """Its text holds no sign of a panel, so a judge stays blind."""
        said, last = self.replies + self.revisions, self.final
        calls = _joined([reply.tool_calls for reply in said])
        skills = _joined([reply.skills_loaded for reply in said])
        seconds, cost_usd = last.totals or (last.seconds, last.cost_usd)
        return Answer(
            final_answer(last.text),
            Files(last.changes or b"", last.diff or ""),
            calls,
            skills and tuple(dict.fromkeys(skills)),
            last.stop_reason,
            tuple(final_answer(reply.text) for reply in self.replies[:-1]),
            seconds=seconds,
            cost_usd=cost_usd,
            details=last.details or (last.message if calls_in(last) else None),
            transcript="\n\n".join(reply.transcript for reply in said if reply.transcript),
        )

    @property
    def first_answer(self) -> Answer:
        """As it was before a panel sent it back."""
        return Conversation(self.replies).answer

    @property
    def exhausted(self) -> bool:
        return any(reply.exhausted for reply in (*self.replies[:-1], self.final))

    @property
    def transcript(self) -> str | None:
        replies = self.replies + self.revisions
        if len(replies) == 1:
            return replies[0].transcript
        raw = iter(reply.transcript or reply.text for reply in replies)
        return "\n\n".join(
            f"[{role}]\n{text if role == 'user' else next(raw)}" for role, text in self.messages
        )


def _joined(parts: list[Sequence[Item] | None]) -> tuple[Item, ...] | None:
    """Unknown if any turn's is, as a part would be taken for the whole."""
    return None if None in parts else tuple(item for part in parts for item in part or ())


def messages_of(model: Model, arm: Arm, task: Task) -> tuple[str, ...]:
    """An agent finds the task's files in its folder, and a chat model after the prompt."""
    first, *rest = arm.messages_for(task, model)
    return first + ("" if model.is_agent else task.attached_text()), *rest


async def converse(trial: Trial, calls: Calls, ledger: Ledger) -> Conversation:
    _, model, arm, task, _ = trial
    system, held = arm.system_for(model, task), Conversation()
    goes_on = len(task.messages) > 1 or bool(arm.panel)

    async def say(step: str, text: str) -> Reply:
        held.messages.append(Message("user", text))
        opening = [Message._make(turn) for turn in arm.opening_for(task, model)]
        earlier = zip(count(len(opening) + 1, 2), held.replies + held.revisions)
        request = Request(
            (*opening, *held.messages),
            system,
            variables=task.variables,
            replies={place: reply for place, reply in earlier if _holds_only_reasoning(reply)},
            goes_on=goes_on,
        )
        if model.is_agent:
            request = with_files(replace(request, arm=arm, mocks=task.mocks), task, held)
        elif task.attachments:
            request = replace(request, images=task.attached_images())
        if model.answers_by:
            reply: Reply = await model.answers_by(trial, calls, ledger, step, request)
        elif model.traits.hosted and (model.is_agent or arm.delivery_to(model) == "discovered"):
            from benchmaker.agents.builtin import answer

            reply = await answer(trial, calls, ledger, step, request)
        else:
            reply = await calls.ask(trial, "subject", step, model, request)
        held.messages.append(Message("assistant", reply.text))
        held.last_step = step
        return reply

    for number, text in enumerate(messages_of(model, arm, task)):
        held.replies.append(await say(f"turn/{number}", text))
    for number in range(1, arm.panel.rounds if arm.panel else 0):
        if not (objections := await _objections(trial, calls, held, number)):
            break
        text = prompt("send_back", reasons=objections)
        held.revisions.append(await say(f"revision/{number}", text))
    return held


def _holds_only_reasoning(reply: Reply) -> bool:
    """A provider refuses a call that is sent back without its result."""
    return bool(reply.message) and reply.stop_reason == "stop" and not calls_in(reply)


def recall(trial: Trial, calls: Calls) -> Conversation:
    """The replies of a conversation that has ended, whatever has become of its arm since."""

    def said(step: str, first: int) -> list[Reply]:
        replies = (calls.saved(trial, f"{step}/{number}") for number in count(first))
        return [reply for reply in takewhile(bool, replies) if reply]

    return Conversation(said("turn", 0), said("revision", 1))


def with_files(request: Request, task: Task, held: Conversation) -> Request:
    changes = held.final.changes if held.replies else None
    return replace(request, attachments=task.attachments, workspace=task.workspace, changes=changes)


# A panel: verifiers that accept an answer, or send it back with their reasons.


class Review(BaseModel):
    reason: str = ""
    accept: StrictBool


async def _objections(trial: Trial, calls: Calls, held: Conversation, round_: int) -> list[str]:
    """Each verifier sees the task and the answer afresh: no key, no skill, no other's opinion."""
    task, final = trial.task, held.final
    if final.exhausted:  # an agent that used up its own limits gets no more this way
        return []
    asked = held.messages[: 2 * len(task.messages) - 1]
    answer = final.text + (f"\n\nChanges made:\n{final.diff}" if final.diff else "")

    async def objection(number: int, verifier: Verifier, subject: Model) -> str | None:
        step = f"verify/{round_}/{number}"
        files = with_files(Request(()), task, held) if subject.is_agent else Request(())
        if verifier.command:
            request = replace(files, messages=(Message("user", final.text),), verifying=True)
            reply = await calls.ask(trial, "verifier", step, subject, request)
            if reply.stop_reason == "failed" or reply.exhausted:
                return reply.text.strip()[-MAX_REASON:] or "A check failed."
            return None
        text = prompt(
            "verify", system=task.system, conversation=asked, answer=answer, brief=verifier.brief
        )
        review = await verdict(calls.asker(trial, "verifier", subject), step, Review, text, files)
        return None if review.accept else review.reason[:MAX_REASON] or "It was not accepted."

    panel = enumerate(verifiers_of(trial.model, trial.arm))
    return [why for why in await each_of(objection(n, *one) for n, one in panel) if why]
