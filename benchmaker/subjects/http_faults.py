"""What a server's errors mean. A status alone often misleads, so their words are read too."""

import json
import math
import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from typing import Any

from benchmaker.subjects.base import Fault, FaultKind, Reply, Usage
from benchmaker.subjects.wire import MALFORMED

_NO_CREDIT = re.compile(r"(?i)insufficient_quota|credit balance|billing_(hard|error|not)")
_THROTTLED = re.compile(r"(?i)usage limit|throttling|please wait before")
_OUT_OF_TIME = re.compile(r"(?i)deadline|timed? ?out")
_OVERFLOW = re.compile(
    r"(?i)context[ _](length|window|size|limit)|(prompt|input) (is )?too long|maximum context|"
    r"maximum (prompt|input) length|input token count|too many (input )?tokens|request.too.large|"
    r"input tokens exceed|reduce the length of the messages"
)
_BLOCKED = re.compile(
    r"(?i)content.(policy|filter|management)|prohibited_content|safety system|(bio|cyber)_policy|"
    r"ResponsibleAIPolicy|(input|prompt|content) was flagged|violated guardrail|"
    r"prompt injection|output blocked|data_inspection_failed|content exists risk"
)
_BAD_KEY = re.compile(r"(?i)api[ _]key[ _](not valid|invalid|expired)|(valid|incorrect) api key")
_BAD_SETTING = re.compile(
    r"(?i)(unsupported|unknown|unrecognized)[ _](parameter|value|request)|is deprecated|"
    r"model_not_found|(invalid|unknown) model|model not exist"
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')  # Gemini sends no header
_LIMITS = [
    *((f"x-ratelimit-remaining-{of}", f"x-ratelimit-limit-{of}") for of in ("requests", "tokens")),
    *(
        (f"anthropic-ratelimit-{of}-remaining", f"anthropic-ratelimit-{of}-limit")
        for of in ("requests", "input-tokens", "output-tokens")
    ),
]
_STATUS_OF_TYPE = {
    **dict.fromkeys(["rate_limit", "insufficient_quota"], 429),
    **dict.fromkeys(["invalid_prompt", "invalid_image", "_policy", "context_length"], 400),
    "overloaded": 529,
}
# Refusals that every further call would meet too, and what mends each.
_RECURRING = {
    r"request too large.*(per min|per day|TPM|TPD)|429: .*request too large": (
        "one call needs more tokens than your account may use at once; lower its `max_tokens`, "
        "or raise the account's limit"
    ),
    r"budget_exceeded|budget has been exceeded": (
        "its key has used up its budget at the gateway; have that raised"
    ),
    r"(use|only supported (in|on|with)) (the )?/?(v1/responses|responses API)|not a chat model": (
        "it needs the Responses API; give it `api: responses`"
    ),
    r"quota exceeded.*limit: 0\b": "your plan has no quota for it; choose another model or plan",
    r"provide the mmproj": "its server takes no images; start llama.cpp with --mmproj",
    r"--enable-auto-tool-choice": (
        "its server takes no tools; start vLLM with --enable-auto-tool-choice and a "
        "--tool-call-parser"
    ),
    r"requires --jinja": "its server takes no tools; start llama.cpp with --jinja",
    r"(does not|doesn't|that) support (tools|tool use|function call)|tool calling.? is not supp": (
        "it cannot call tools; choose another model, or use `delivery: injected` without `agent`"
    ),
}
_OUR_NAMES = {
    **dict.fromkeys(["max_completion_tokens", "max_output_tokens"], "max_tokens"),
    **dict.fromkeys(["reasoning", "output_config"], "reasoning_effort"),
}
_NO_SETTINGS = {"model", "messages", "input", "system", "text", "tools", "store", "include"}


@dataclass
class Refusal(Exception):
    """A server's error, before anything is made of it."""

    status: int
    body: str
    headers: Mapping[str, str] = field(default_factory=dict)
    within: bool = False  # it came inside a reply whose own status was 200

    def outcome(self) -> Reply | None:
        """The reply that it stands for, where the model's answer or call was at fault."""
        try:
            error = json.loads(self.body)
        except (ValueError, RecursionError):
            return None  # a firewall's page says nothing of the model
        said, nothing = f"HTTP {self.status}: {self.body[:2000]}", Usage(0, 0, 0, 0)
        if self.status == 400 and "tool_use_failed" in self.body:
            tried = {MALFORMED: str(_field(error, "failed_generation") or "")}
            return Reply("", "tool_calls", nothing, 0, transcript=said, message=tried)
        if self.status == 400 and "json_validate_failed" in self.body:
            return Reply(str(_field(error, "failed_generation") or ""), "stop", nothing, 0)
        if self.status == 400 and "model output limit was reached" in self.body:
            return Reply("", "truncated", transcript=said)
        if (self.within or self.status in (400, 403)) and _BLOCKED.search(self.body):
            return Reply("", "refusal", nothing, 0, transcript=said)
        return None

    def fault(self, key: str, sent: Collection[str] = ()) -> Fault:
        """`key` says in words where the key came from. `sent` are the fields of the request."""
        return replace(self._meaning(key, sent), status=self.status)

    def _meaning(self, key: str, sent: Collection[str]) -> Fault:
        status, said = self.status, f"HTTP {self.status}: {self.body[:2000].strip()}"
        fault = Fault(said, kind_of(status), cost_usd=0, began=not refuses_up_front(status))
        fault.retry_after = _retry_after(self.headers, self.body)
        if fix := self._fix(said, key, sent):
            return Fault(f"{fix}. {said}", "fatal", cost_usd=0)
        if fault.kind == "passing":
            # A gateway that gave up waiting may have left the model running, and charging.
            fault.began = fault.began or (status == 503 and bool(_OUT_OF_TIME.search(said)))
            if status in (408, 504, 524) or (self.within and fault.began):
                fault.cost_usd = None
        elif status == 402 or _NO_CREDIT.search(said):
            fault.kind = "limit"
            fault.retry_after = math.inf if fault.retry_after is None else fault.retry_after
        elif status == 429 or _THROTTLED.search(said):
            fault.kind = "limit"
        elif _OVERFLOW.search(said):
            fault.kind = "overflow"
        return fault

    def _fix(self, said: str, key: str, sent: Collection[str]) -> str | None:
        """What mends a refusal that every further call would meet too."""
        if fix := recurring_fix(said):
            return fix
        if self.status >= 500 or self.status in (402, 408, 429) or _NO_CREDIT.search(said):
            return None
        if self.status in (401, 403) or _BAD_KEY.search(said):
            return None if _THROTTLED.search(said) else f"{key} was refused"
        if self.status in (404, 405) or self.status < 400:
            return "check its id, base_url and settings"
        if _OVERFLOW.search(said):
            return None
        for name in sent:
            if name not in _NO_SETTINGS and _names(self.body, name):
                return f"it refuses this `{_OUR_NAMES.get(name, name)}`; change or remove that"
        return "check its id, base_url and settings" if _BAD_SETTING.search(said) else None


def error_within(error: Any) -> Refusal:
    """A gateway that has already sent its 200 puts the real status inside the reply."""
    given = error if isinstance(error, dict) else {}
    code = f"{given.get('code')} {given.get('type')}"
    named = (status for name, status in _STATUS_OF_TYPE.items() if name in code)
    status = int(code[:3]) if re.match(r"[45]\d\d ", code) else next(named, 500)
    return Refusal(status, json.dumps(error), within=True)


def refuses_up_front(status: int) -> bool:
    """Whether this HTTP status turns a call away, rather than ending one that was under way."""
    return status in (503, 521, 522, 523, 529) or (status < 500 and status not in (408, 499))


def kind_of(status: int | None) -> FaultKind:
    """As far as the HTTP status alone tells."""
    if status in (402, 429):
        return "limit"
    if status in (401, 403, 404, 405):
        return "fatal"
    is_final = status and 400 <= status < 500 and status not in (408, 409, 425)
    return "rejected" if is_final else "passing"


def recurring_fix(message: str) -> str | None:
    """What mends a refusal that is known to recur, if this is one."""
    found = (fix for pattern, fix in _RECURRING.items() if re.search(pattern, message, re.I))
    return next(found, None)


def _field(response: Any, name: str) -> Any:
    error = response.get("error", response) if isinstance(response, dict) else None
    return error.get(name) if isinstance(error, dict) else None


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return float(delay[1]) if (delay := _RETRY_DELAY.search(body)) else None


def headroom_in(headers: Mapping[str, str]) -> float | None:
    """The share that is left of the tightest rate limit that a server states."""
    shares = []
    for left, whole in _LIMITS:
        if left in headers:
            with suppress(KeyError, ValueError, ZeroDivisionError):
                shares.append(float(headers[left]) / float(headers[whole]))
    return min((share for share in shares if share >= 0), default=None)


def _names(complaint: str, field: str) -> bool:
    """As `reasoning_effort` or as `reasoning.effort`."""
    pattern = "[_.]".join(map(re.escape, field.split("_")))
    return bool(re.search(rf"\b{pattern}\b", complaint))
