"""Both providers' batch APIs on loopback, beside the single calls of `MockServer`."""

import json
import random
from dataclasses import dataclass, field
from email import message_from_bytes
from urllib.parse import parse_qsl, urlsplit

from tests.mock_server import Call, MockServer, Raw, _Handler, in_its_form, refusal_of

EXPIRED = "expired"  # a script's answer for a request that its batch does not get to


@dataclass
class Sent:
    id: str
    kind: str
    requests: dict  # bodies, by their custom_id
    metadata: dict = field(default_factory=dict)
    failure: str | None = None
    results: dict = field(default_factory=dict)
    held: bool = False  # it does not end until this is cleared


class BatchServer(MockServer):
    """`billed` lists the requests that succeeded in a batch, and `calls` the single calls.

    `before` and `after` are told of each step, such as "create", and may return a Raw instead.
    """

    def __init__(self, script):
        super().__init__(script)
        self.RequestHandlerClass = _BatchHandler
        self.batches, self.files, self.billed = [], {}, []
        self.before = self.after = lambda step: None
        self.holds, self.fails = False, lambda batch: None

    def create(self, kind, requests, path="", headers=None, metadata=None):
        assert len(dict(requests)) == len(requests)
        with self.lock:
            batch = Sent(f"batch_{len(self.batches)}", kind, dict(requests), metadata or {})
            batch.held, batch.failure = self.holds, self.fails(batch)
            for name, body in [] if batch.failure else requests:
                assert "stream" not in body
                call = Call(len(self.billed), path, headers, body)
                reply = refusal_of(call) or self.script(call)
                reply = reply if reply == EXPIRED else in_its_form(call, reply)
                self.billed += [body] * (reply != EXPIRED and reply.status == 200)
                batch.results[name] = reply
            self.batches.append(batch)
        return batch

    def release(self):
        self.holds = False
        for batch in self.batches:
            batch.held = False


def _lines(rows):
    rows = random.Random(0).sample(rows, len(rows))  # results come in any order
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def _openai_line(name, reply):
    if reply == EXPIRED:
        error = {"code": "batch_expired", "message": "The completion window expired."}
        return {"custom_id": name, "response": None, "error": error}
    response = {"status_code": reply.status, "body": reply.body}
    return {"custom_id": name, "response": response, "error": None}


def _anthropic_line(name, reply):
    if reply == EXPIRED:
        return {"custom_id": name, "result": {"type": "expired"}}
    if reply.status == 200:
        return {"custom_id": name, "result": {"type": "succeeded", "message": reply.body}}
    kind = "invalid_request_error" if reply.status == 400 else "api_error"
    error = {"type": "error", "error": {"type": kind, **reply.body.get("error", {})}}
    return {"custom_id": name, "result": {"type": "errored", "error": error}}


class _BatchHandler(_Handler):
    def do_POST(self):
        if not self.path.endswith(("/files", "/batches")):
            return super().do_POST()
        size = int(self.headers["content-length"])
        if len(content := self.rfile.read(size)) == size:
            step = "upload" if self.path.endswith("/files") else "create"
            self.serve(step, lambda: getattr(self, step)(content))

    def do_GET(self):
        *_, parent, last = urlsplit(self.path).path.split("/")
        step = {"batches": "listing", "content": "results", "results": "results"}.get(last, "poll")
        self.serve(step, lambda: getattr(self, step)(parent if step == "results" else last))

    def serve(self, step, work):
        self.server.last_headers = str(self.headers)
        if not (reply := self.server.before(step)):
            try:
                reply = Raw(200, work())
            except StopIteration:
                reply = Raw(404)
            reply = self.server.after(step) or reply
        if reply.status is None:
            self.close_connection = True
            return
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    @property
    def kind(self):
        return "anthropic" if "/messages/" in self.path else "openai"

    def upload(self, content):
        form = f"content-type: {self.headers['content-type']}\r\n\r\n".encode() + content
        parts = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in message_from_bytes(form).get_payload()
        }
        assert parts["purpose"] == b"batch"
        self.server.files[name := f"file_{len(self.server.files)}"] = parts["file"]
        return {"id": name, "object": "file"}

    def create(self, content):
        given = json.loads(content)
        if self.kind == "anthropic":
            requests = [(one["custom_id"], one["params"]) for one in given["requests"]]
        else:
            lines = list(map(json.loads, self.server.files[given["input_file_id"]].splitlines()))
            assert {(one["method"], one["url"]) for one in lines} == {("POST", given["endpoint"])}
            assert len({one["body"]["model"] for one in lines}) == 1
            requests = [(one["custom_id"], one["body"]) for one in lines]
        assert all(len(name) <= 64 and name.replace("-", "").isalnum() for name, _ in requests)
        headers = {name.lower(): value for name, value in self.headers.items()}
        sent = given.get("endpoint", "/v1/messages"), headers, given.get("metadata")
        return self.described(self.server.create(self.kind, requests, *sent))

    def listing(self, _):
        query = dict(parse_qsl(urlsplit(self.path).query))
        listed = [batch for batch in reversed(self.server.batches) if batch.kind == self.kind]
        if after := query.get("after") or query.get("after_id"):
            listed = listed[[batch.id for batch in listed].index(after) + 1 :]
        page = listed[: min(2, int(query["limit"]))]
        more = {"has_more": len(listed) > len(page), "last_id": page[-1].id if page else None}
        return {"data": list(map(self.described, page)), **more}

    def batch(self, name):
        return next(batch for batch in self.server.batches if batch.id == name)

    def poll(self, name):
        return self.described(self.batch(name))

    def results(self, name):
        if self.kind == "openai":
            return self.server.files[name]
        assert not self.batch(name).held
        return _lines([_anthropic_line(*one) for one in self.batch(name).results.items()])

    def described(self, batch):
        if batch.kind == "anthropic":
            counts = dict.fromkeys(["processing", "succeeded", "errored", "canceled", "expired"], 0)
            counts["processing" if batch.held else "succeeded"] = len(batch.requests)
            status = "in_progress" if batch.held else "ended"
            return {"id": batch.id, "processing_status": status, "request_counts": counts}
        told = {"id": batch.id, "metadata": batch.metadata}
        if batch.held:
            return told | {"status": "in_progress"}
        if batch.failure:
            errors = {"data": [{"code": batch.failure, "message": f"It says {batch.failure}."}]}
            return told | {"status": "failed", "errors": errors}
        for file, succeeded in (("output_file_id", True), ("error_file_id", False)):
            rows = [
                _openai_line(name, reply)
                for name, reply in batch.results.items()
                if (reply != EXPIRED and reply.status == 200) == succeeded
            ]
            told[file] = f"{batch.id}_{file}" if rows else None
            self.server.files[f"{batch.id}_{file}"] = _lines(rows)
        return told | {"status": "expired" if EXPIRED in batch.results.values() else "completed"}
