"""A scripted model that drafts sums, solves them, judges, and answers them as a subject."""

import json
import re

from tests.scenario import served

RULE = "End every reply with the word florin."
CARRY = "Carry the tens."


def write_skill(root, name="sums", body=RULE, description="Adds numbers up."):
    (folder := root / "skills" / name).mkdir(parents=True, exist_ok=True)
    front = f"name: {name}\n" + (f"description: {description}\n" if description else "")
    (folder / "SKILL.md").write_text(f"---\n{front}---\n{body}\n")
    return folder


def model(server, name="mock"):
    return json.dumps(served(server, name, prices={"input": 1, "output": 10}))


def step_of(call):
    starts = {
        "You are planning": "plan",
        "You are writing one task": "draft",
        "You are an expert": "solve",
        "Below are a skill's": "rules",
        "An AI assistant sees": "queries",
        "You are checking": "judge",
        "A skill is a set": "sort",
    }
    text = str(call.said[0])
    return next((step for start, step in starts.items() if text.startswith(start)), "subject")


def asked(server, step):
    return [call.said[0] for call in server.calls if step_of(call) == step]


def a_sum(number, **changes):
    first, second = 100 + 7 * number, 1000 + 13 * number
    total = first + second
    return {
        "title": "../A sum",
        "prompt": f"Add {first} and {second}.",
        "checks": [{"name": "includes_phrases", "args": {"phrases": [str(total)]}}],
        "reference": {"reply": str(total)},
        "near_miss": {"reply": str(total - 10)},
        "shortcut": {"reply": "It is a large number."},
        **changes,
    }


def total_in(text):
    return sum(map(int, re.search(r"Add (\d+) and (\d+)", text).groups()))


def cast(drafts=a_sum, *, workspace=False, **steps):
    """As a subject it adds rightly only when told to carry. `steps` replace its other parts."""

    def plan(text):
        start = len(re.findall(r"^- Add \d+", text, re.M))
        count = int(re.search(r"List (\d+) ideas", text)[1])
        ideas = [f"Idea {number}" for number in range(start + 1, start + count + 1)]
        return {"needs_workspace": workspace, "ideas": ideas}

    def rules(text):
        numbers = list(map(int, re.findall(r"^(\d+)\. ", text, re.M)))
        rule = {"name": "florin", "statement": "It ends with florin.", "requests": numbers}
        return {"rules": [rule]}

    usual = {
        "plan": plan,
        "draft": lambda text: drafts(int((re.search(r"Idea (\d+)", text) or [0, 99])[1])),
        "solve": lambda text: f"Let me see.\n{json.dumps({'reply': f'It is {total_in(text)}.'})}",
        "rules": rules,
        "queries": lambda _: {"should_load": ["Tot up", "Sum it"], "near_misses": ["Sum up Emma"]},
        "sort": lambda _: {"demands_nothing": False},
        "judge": lambda text: {"holds": "florin" in text.partition("# The statement")[0]},
    }

    def script(call):
        if (step := step_of(call)) != "subject":
            return (usual | steps)[step](call.said[0])
        if "subject" in steps:
            return steps["subject"](call)
        total = total_in(call.said[0])
        is_right = CARRY in call.system or total % 3 == 0
        return f"{total if is_right else total - 10}{' florin' if RULE in call.system else ''}"

    return script
