"""What every subject is asked, what it answers, and how it fails."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, Protocol

from benchmaker.spec.arm import Arm
from benchmaker.spec.attachments import Image as Image
from benchmaker.spec.mcp import Mocks
from benchmaker.spec.repo import Workspace
from benchmaker.spec.tree import Tree

Json = dict[str, Any]


class ToolCall(NamedTuple):
    name: str
    input: dict[str, Any]
    failed: bool = False  # it was refused, or ended in an error


class Files(NamedTuple):
    """What an agent made, changed or deleted, against the untouched workspace."""

    packed: bytes = b""  # as the ledger keeps it; `workspace.files` packs and unpacks it
    diff: str = ""  # for people and judges


@dataclass(frozen=True)
class Answer:
    """What a subject did in a trial, as every grader takes it. None says that the subject does not
    report such things, which is not that there were none."""

    text: str = ""  # the last reply, without reasoning
    files: Files = Files()  # noqa: RUF009
    tool_calls: tuple[ToolCall, ...] | None = None  # of all its turns, in order
    skills_loaded: tuple[str, ...] | None = None  # of those that the arm offers
    stop_reason: str = "stop"  # of the last reply
    earlier: tuple[str, ...] = ()  # in a dialogue, the replies before the last
    transcript: str = ""  # an agent's steps, with what its tools returned; it may show the arm
    seconds: float | None = None  # that the last reply took
    cost_usd: float | None = None  # of the last reply
    details: dict[str, Any] | None = None  # what another tool's subject gave besides text

    @property
    def replies(self) -> list[str]:
        return [*self.earlier, self.text]


class Message(NamedTuple):
    role: Literal["user", "assistant"]
    content: str


class Tool(NamedTuple):
    """A tool that a hosted model is offered. It takes one text, unless it has an `own_schema`."""

    name: str
    purpose: str
    argument: str
    own_schema: Json | None = None

    @property
    def schema(self) -> Json:
        if self.own_schema is not None:
            return {"type": "object", "properties": {}} | self.own_schema
        properties = {self.argument: {"type": "string"}}
        return {"type": "object", "properties": properties, "required": [self.argument]}


class Output(NamedTuple):
    """What a tool gave."""

    text: str
    failed: bool = False


@dataclass(frozen=True)
class Request:
    """One call. It stands alone, so any worker can take it, and it holds no answer key."""

    messages: tuple[Message, ...]  # the whole conversation so far
    system: tuple[str, ...] = ()  # an injected skill, then the task's own text
    schema: dict[str, Any] | None = None  # the reply should be JSON of this shape
    images: tuple[Image, ...] = ()  # go with the user's first message, to a hosted model
    variables: Mapping[str, Any] | None = None  # of another tool's test, for that tool's subjects
    # For hosted models
    tools: tuple[Tool, ...] = ()
    # By their place among the messages, the earlier replies that hold calls or reasoning. The
    # message after one that calls tools stands for their results.
    replies: Mapping[int, "Reply"] = field(default_factory=dict)
    goes_on: bool = False  # a later call may repeat this one, and its reply
    # For agents
    arm: Arm | None = None  # whose plugin, files and discovered skill are installed
    attachments: Tree | None = None  # input files of a prompt task
    workspace: Workspace | None = None
    mocks: Mocks | None = None
    changes: bytes | None = None  # an earlier reply's, applied before the agent starts
    verifying: bool = False  # a command's exit status is its verdict, not a fault

    @property
    def chat(self) -> list[dict[str, str]]:
        """As chat models take it, with the system prompt as the first message."""
        system = [{"role": "system", "content": "\n\n".join(self.system)}] if self.system else []
        return system + [message._asdict() for message in self.messages]


class Usage(NamedTuple):
    """Tokens, each counted once. None is unknown."""

    input_tokens: int | None = None  # fresh input only
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None  # reasoning included

    @property
    def total(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return sum(count or 0 for count in self)


@dataclass
class Reply:
    """What one call gave, and what it cost. A trial's replies make up its `Answer`."""

    text: str  # the final answer, without reasoning
    stop_reason: str = "stop"  # or truncated, empty, refusal, max_turns, max_cost, timeout, failed
    usage: Usage = Usage()  # noqa: RUF009
    cost_usd: float | None = None  # left unknown, it is worked out from the usage
    seconds: float | None = None  # left unknown, the whole call is timed
    turns: int | None = 1
    transcript: str | None = None  # the raw output, where there is more than the answer
    exhausted: bool = False  # the agent used up its own turns, money or time
    activated: bool | None = None
    sandbox: str | None = None
    diff: str | None = None  # for people, against the untouched workspace
    changes: bytes | None = None  # for the grader, against the untouched workspace
    served_model: str | None = None  # as the server names it; several are joined by `served`
    price_terms: dict[str, str] | None = None  # the tier, speed and region that the server names
    tool_calls: Sequence[ToolCall] | None = None  # None is unknown, here and below
    skills_loaded: Sequence[str] | None = None
    message: dict[str, Any] | None = None  # as a hosted model gave it, if it is to be sent back
    outputs: Sequence[tuple[str, bool]] | None = None  # of those calls, and whether each failed
    totals: tuple[float | None, float | None] | None = None  # seconds and cost of a whole loop
    details: dict[str, Any] | None = None  # what another tool's subject gives besides text
    requests: Sequence[tuple[str, Usage]] | None = None  # an agent's, each with its model
    reply_id: str | None = None  # the server's; a cache gives the same one again
    headroom: float | None = None  # the share that is left of the tightest limit that it states

    def __post_init__(self) -> None:
        """The ledger gives a tool call back as a list, and a user's function may give a dict."""
        if self.tool_calls is not None:
            self.tool_calls = [
                ToolCall(**call) if isinstance(call, Mapping) else ToolCall(*call)
                for call in self.tool_calls
            ]


def served(names: Iterable[str | None]) -> str | None:
    """The models that answered, as one text: their sorted names, joined by commas."""
    return ", ".join(sorted({one for name in names if name for one in name.split(", ")})) or None


FaultKind = Literal["passing", "limit", "timeout", "rejected", "overflow", "fatal"]


@dataclass
class Fault(Exception):
    """No outcome was had, so there is nothing to score.

    `passing` is tried again; so is `limit`, a rate or usage limit, for as long as patience lasts
    (an infinite `retry_after` says that the credit is spent, so that waiting is of no use);
    `timeout` is passing, but has been waited for already; `rejected` will always fail for this
    request, and so will `overflow`, a prompt that is too long for the model; `fatal`, such as a
    bad key, will fail for every request.

    A fault that came after work began may stand for a failure of the arm, so it is counted. One
    that refused the call up front says nothing about the arm.
    """

    message: str
    kind: FaultKind = "passing"
    retry_after: float | None = None
    cost_usd: float | None = None  # 0 only where it is certain that nothing was charged
    usage: Usage = Usage()  # noqa: RUF009
    began: bool | None = None  # left unknown, work began unless it is a `limit` or `fatal`
    requests: Sequence[tuple[str, Usage]] | None = None  # as in a reply
    status: int | None = None  # of the HTTP response, if there was one

    @property
    def lasts(self) -> bool:
        """Whether this request would meet it again, though others may not."""
        return self.kind in ("rejected", "overflow")

    @property
    def after_work_began(self) -> bool:
        return self.kind not in ("limit", "fatal") if self.began is None else self.began

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[Any, ...]:
        return Fault, tuple(getattr(self, one.name) for one in fields(self))


class Subject(Protocol):
    """Made from a `Model`, on the machine that calls it. Raises BadInput if it cannot work."""

    async def version(self) -> str | None:
        """Of an agent's program or of local weights; it is part of the condition's identity."""

    async def reply(self, request: Request) -> Reply:
        """Raises Fault. Cancelling it stops all that it started."""

    async def close(self) -> None: ...


# Tells a model's final answer from the reasoning that some servers leave in front of it.

_OPENED = re.compile(r"\s*<(think|thinking|reasoning)>", re.I)
# Some chat templates write the opening tag themselves, so that only the closing one is generated.
_CLOSED = re.compile(r"</think>", re.I)


def final_answer(output: str) -> str:
    start = 0
    while opened := _OPENED.match(output, start):
        closed = re.compile(rf"</{opened[1]}>\s*", re.I).search(output, opened.end())
        start = closed.end() if closed else len(output)
    for closed in _CLOSED.finditer(output, start):
        before, after = output[start : closed.start()], output[closed.end() : closed.end() + 1]
        # An answer may be about the tag: it then opens it too, or quotes it.
        if "<think>" in before.lower() or (after and after in "`\"'" and before.endswith(after)):
            break
        start = closed.end()
    return output[start:].lstrip() if start else output


def reply_from(output: str, stop_reason: str, usage: Usage, reasoning: str = "") -> Reply:
    answer = final_answer(output)
    raw = f"<think>{reasoning}</think>\n{output}" if reasoning else output
    return Reply(answer, stop_reason, usage, transcript=None if raw == answer else raw)
