"""A scripted model server on loopback that speaks OpenAI's two APIs and Anthropic's.

It refuses what the real ones refuse, before the script sees the call.
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import provider_rules


@dataclass
class Call:
    number: int
    path: str
    headers: dict
    body: dict
    at: float = field(default_factory=time.monotonic)

    @property
    def messages(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def system(self):
        given = self.body.get("system") or [m for m in self.messages if m.get("role") == "system"]
        texts = (part.get("text") or part["content"] for part in given)
        return "\n\n".join(
            t if isinstance(t, str) else "".join(p["text"] for p in t) for t in texts
        )

    @property
    def said(self):
        """The user's messages."""
        return [m["content"] for m in self.messages if m.get("role") == "user"]


@dataclass
class Raw:
    """A response as it goes on the wire. With no status, the connection is dropped."""

    status: int | None
    body: dict | bytes = b"{}"
    headers: dict = field(default_factory=dict)


def completion(text, finish="stop", usage=None, model=None, **message):
    usage = {"prompt_tokens": 100, "completion_tokens": 10} if usage is None else usage
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    return Raw(200, {"choices": [choice], "usage": usage, "model": model})


def anthropic_message(text, stop="end_turn", usage=None, before=(), model=None):
    usage = usage or {"input_tokens": 100, "output_tokens": 10}
    content = [*before, {"type": "text", "text": text}]
    return Raw(200, {"content": content, "stop_reason": stop, "usage": usage, "model": model})


def response(*items, status="completed", usage=None, model=None, **more):
    """Of the Responses API."""
    usage = usage or {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    told = {
        "id": "resp_1",
        "created_at": 0,
        "status": status,
        "usage": usage,
        "model": model,
        "error": None,
    }
    return Raw(200, {"object": "response", "output": list(items), **told, **more})


def output_message(text, **more):
    part = {"type": "output_text", "text": text, "annotations": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return message | {"content": [part], **more}


def reasoning_for(call):
    thought = {"type": "reasoning", "id": f"rs_{call.number}", "summary": []}
    if "reasoning.encrypted_content" in call.body.get("include", ()):
        thought["encrypted_content"] = f"sealed-{call.number}"
    return thought


def refusal_of(call):
    try:
        provider_rules.check(call.path, call.headers, call.body)
    except provider_rules.Refused as refused:
        return Raw(refused.status, refused.body)
    return None


def in_its_form(call, reply):
    """A script's text or dict, as the API that was called would send it."""
    if isinstance(reply, Raw):
        return reply
    text = reply if isinstance(reply, str) else json.dumps(reply)
    if call.path.endswith("/responses"):
        return response(reasoning_for(call), output_message(text))
    return completion(text) if call.path.endswith("/completions") else anthropic_message(text)


def streamed(message):
    """One of Anthropic's messages as the events that spell it out."""
    usage = message["usage"]
    begun = {**message, "content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": begun}, {"type": "ping"}]
    for index, block in enumerate(message["content"]):
        field = {"tool_use": "partial_json"}.get(block["type"], block["type"])
        whole = json.dumps(block["input"]) if field == "partial_json" else block[field]
        kind = "input_json_delta" if field == "partial_json" else f"{field}_delta"
        deltas = [{"type": kind, field: part} for part in (whole[:3], whole[3:])]
        empty = {"input": {}} if field == "partial_json" else {field: ""}
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
            empty["signature"] = ""
        events.append(
            {"type": "content_block_start", "index": index, "content_block": block | empty}
        )
        events += [{"type": "content_block_delta", "index": index, "delta": one} for one in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"delta": {"stop_reason": message["stop_reason"]}}
    ending["usage"] = {"output_tokens": usage["output_tokens"]}
    return event_stream(*events, {"type": "message_delta", **ending}, {"type": "message_stop"})


def event_stream(*events):
    text = "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events)
    return Raw(200, text.encode(), {"content-type": "text/event-stream"})


class MockServer(ThreadingHTTPServer):
    """`script` takes a Call, and returns the answer's text, a dict to send as JSON, or a Raw."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.calls, self.lock = script, [], threading.Lock()
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.address}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with self.server.lock:
            call = Call(len(self.server.calls), self.path, headers, body)
            self.server.calls.append(call)
        reply = refusal_of(call) or in_its_form(call, self.server.script(call))
        if body.get("stream") and isinstance(reply.body, dict) and "content" in reply.body:
            reply = streamed(reply.body)
        if reply.status is None:
            self.close_connection = True
            return
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        with suppress(OSError):
            self.send_response(reply.status)
            usual = {"content-type": "application/json", "content-length": len(content)}
            for name, value in (usual | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
