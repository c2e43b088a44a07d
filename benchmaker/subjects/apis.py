"""The wire format of each API, and the tool calls in a reply that came through any of them."""

from benchmaker.subjects.base import Reply, ToolCall
from benchmaker.subjects.chat_completions import ChatCompletions
from benchmaker.subjects.messages import Messages
from benchmaker.subjects.responses import Responses
from benchmaker.subjects.wire import MALFORMED, UNREADABLE, Wire

WIRES: dict[str, type[Wire]] = {
    "chat": ChatCompletions,
    "responses": Responses,
    "messages": Messages,
}


def calls_in(reply: Reply) -> list[ToolCall]:
    """The tools that a reply calls. None of one that was cut off, as half a command may do harm."""
    if not reply.message or reply.stop_reason in ("truncated", "refusal"):
        return []
    if MALFORMED in reply.message:
        return [ToolCall(MALFORMED, {UNREADABLE: reply.message[MALFORMED]})]
    return [call for wire in WIRES.values() for call in wire.calls(reply.message)]
