"""Scripts for `MockServer` in which the model calls tools, in the form of any API."""

import json

from tests.mock_server import (
    Raw,
    anthropic_message,
    completion,
    output_message,
    reasoning_for,
    response,
)


def calling(call, *wanted, text=""):
    """Each of `wanted` is a tool's name and its input."""
    ids = [f"call_{call.number}_{place}" for place in range(len(wanted))]
    if "input_schema" in call.body["tools"][0]:
        thought = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}
        uses = [
            {"type": "tool_use", "id": id_, "name": name, "input": given}
            for id_, (name, given) in zip(ids, wanted, strict=True)
        ]
        return anthropic_message(text, "tool_use", before=[thought, *uses])
    if "input" in call.body:
        items = [
            {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name}
            | {"arguments": json.dumps(given)}
            for id_, (name, given) in zip(ids, wanted, strict=True)
        ]
        said = [output_message(text, phase="commentary")] if text else []
        return response(reasoning_for(call), *said, *items)
    calls = [
        {"id": id_, "function": {"name": name, "arguments": json.dumps(given)}}
        for id_, (name, given) in zip(ids, wanted, strict=True)
    ]
    return completion(text or None, "tool_calls", tool_calls=calls)


def bash(command):
    return "Bash", {"command": command}


def skill(name):
    return "Skill", {"skill": name}


def outputs(call):
    """What the tools have given so far."""
    found = []
    for message in call.messages:
        if "role" not in message:
            output = message.get("output")
            found += (
                []
                if output is None
                else [output[0]["text"] if isinstance(output, list) else output]
            )
            continue
        parts = message["content"] if isinstance(message["content"], list) else []
        if message["role"] == "tool":
            found.append(parts[0]["text"] if parts else message["content"])
        found += [part["content"] for part in parts if part["type"] == "tool_result"]
    return found


def in_order(*steps):
    """One step for each call: a tool and its input, or a last reply. Without one, the model
    answers with the last tool's output."""

    def script(call):
        done = outputs(call)
        step = steps[len(done)] if len(done) < len(steps) else done[-1]
        return step if isinstance(step, str | Raw) else calling(call, step)

    return script
