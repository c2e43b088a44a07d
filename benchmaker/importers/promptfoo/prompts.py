"""A configuration's prompts, and the messages that each makes of a test's variables."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from benchmaker.errors import BadInput
from benchmaker.importers.promptfoo.configuration import (
    DATA,
    FILE,
    Configuration,
    is_code,
    is_file,
    mapping,
    yaml_in,
)
from benchmaker.importers.promptfoo.scripts import Script
from benchmaker.importers.promptfoo.values import (
    as_json,
    as_output,
    as_string,
    names_in,
    parsed_if_json,
    render_prompt,
    render_within,
)
from benchmaker.words import listed

_PATH = re.compile(r"[^\s{}]+\.(txt|md|j2|jsonl?|ya?ml|csv)|[^\s{}]*[*/][^\s{}]*")
_SERVICE = re.compile(r"exec:|(portkey|langfuse|helicone)://")


class Chat(NamedTuple):
    system: str | None
    opening: tuple[tuple[str, str], ...]  # the turns before the last: role and text
    last: str


@dataclass(frozen=True)
class Prompt:
    name: str  # of its arm
    template: str = ""
    script: Script | None = None
    config: Any = None
    known_as: tuple[str, ...] = ()  # the label and id by which a test or a provider picks it

    @cached_property
    def _structure(self) -> Any:
        return parsed_if_json(self.template)

    @cached_property
    def variables(self) -> frozenset[str]:
        is_json = isinstance(self._structure, list | dict)
        return names_in(self.template.replace('\\"', '"') if is_json else self.template)

    def text(self, variables: Mapping[str, Any], env: Mapping[str, str], provider: Any) -> str:
        template, structure = self.template, self._structure
        if self.script:
            context = {"vars": variables, "provider": provider, "config": self.config or {}}
            made = self.script.call(context)
            if isinstance(made, dict) and "prompt" in made:
                if made.get("config"):
                    raise BadInput(f"{self.name}: a `config` is returned; give it to the provider.")
                made = made["prompt"]
            if made is None:
                raise BadInput(f"{self.name}: its function returns nothing; return the prompt.")
            structure = parsed_if_json(template := as_output(made))
        known = {"env": env, **variables}
        if isinstance(structure, list | dict):
            return as_json(render_within(structure, known), 2)
        return render_prompt(template, known)


def is_among(names: Sequence[str], references: Any) -> bool:
    """Whether a test's or a provider's list picks the prompt or the provider with these names."""
    return any(
        name == ref or name.startswith(ref[:-1] if ref.endswith("*") else f"{ref}:")
        for ref in map(str, listed(references))
        for name in names
    )


def read_prompts(config: Configuration) -> list[Prompt]:
    given = config.given.get("prompts") or "{{prompt}}"
    if isinstance(given, dict):
        given = [{"raw": raw, "label": label} for raw, label in given.items()]
    found = [prompt for entry in listed(given) for prompt in _of_entry(config, entry)]
    if not found:
        raise BadInput("prompts: the files hold no prompt; write one.")
    found = [replace(one, name=one.name or f"prompt-{n}") for n, one in enumerate(found, 1)]
    counts = Counter(prompt.name for prompt in found)
    return [
        replace(one, name=f"{one.name}-{n}") if counts[one.name] > 1 else one
        for n, one in enumerate(found, 1)
    ]


def _of_entry(config: Configuration, entry: Any) -> Iterator[Prompt]:
    given = {"raw": entry} if isinstance(entry, str) else mapping(entry, "prompts")
    if not (raw := as_output(given.get("raw") or given.get("id") or "")):
        raise BadInput("prompts: each should be a text, a file, or a mapping with `raw` or `id`.")
    if _SERVICE.match(raw):
        raise BadInput(f"prompts: `{raw[:40]}` is not supported; save the prompt in a file.")
    label = as_string(given.get("label") or (given.get("id") if "raw" in given else None))
    names = (label, as_string(given.get("id")), raw, raw.removeprefix(FILE))
    prompt = Prompt(" ".join(label.split()), raw, None, config.loaded(given.get("config")), names)
    if is_code(raw) and (is_file(raw) or " " not in raw):
        script = config.script(raw, "")
        if script.python and not script.name:
            raise BadInput(f"prompts: name the function that makes the prompt, as in `{raw}:NAME`.")
        name = prompt.name or script.name or Path(raw).stem
        yield replace(prompt, name=name, template="", script=script)
    elif is_file(raw) or _PATH.fullmatch(raw):
        for file in config.find(raw):
            for own_label, text in _in_file(config, file):
                name = own_label or prompt.name or file.stem
                yield replace(prompt, name=name, template=text, known_as=(*names, own_label))
    else:
        yield prompt


def _in_file(config: Configuration, file: Path) -> list[tuple[str, str]]:
    """Each prompt's label, if it has one, and its text."""
    if file.suffix == ".csv":
        from benchmaker.importers.rows import Layout, read_rows

        rows = read_rows(file, Layout(needed=["prompt"])).values()
        if not all("prompt" in row for row in rows):
            raise BadInput(f"prompts: {file.name} has no column `prompt`; add that header.")
        return [(row.get("label", ""), row["prompt"].strip()) for row in rows if row["prompt"]]
    texts = [config.text(file)]
    if file.suffix == ".txt":
        texts = [part.strip() for part in re.split(r"(?m)^[ \t]*---[ \t]*$", texts[0])]
    elif file.suffix == ".jsonl":
        texts = texts[0].split("\n")
    elif file.suffix in DATA:
        try:
            structure = config.data(file)
        except BadInput:  # a template that is JSON or YAML only once it is filled in
            return [("", texts[0])]
        texts = [as_output(config.loaded(structure))]
    return [("", text) for text in texts if text.strip()]


def chat_in(text: str) -> Chat:
    """A prompt is the user's message, unless it is a list of messages in JSON or YAML."""
    start = text.lstrip()[:7]
    given = yaml_in(text) if start == "- role:" else start[:1] == "[" and parsed_if_json(text)
    if isinstance(given, str) and re.match(r'\s*\[\s*\{\s*"role"', text):
        raise BadInput("its messages are not valid JSON once filled in; write `{{ NAME | dump }}`.")
    if not (isinstance(given, list) and given and all(_is_message(one) for one in given)):
        return Chat(None, (), text)
    turns = [(one["role"], _content(one.get("content"))) for one in given]
    system = []
    while len(turns) > 1 and turns[0][0] in ("system", "developer"):
        system.append(turns.pop(0)[1])
    if turns[-1][0] != "user" or any(role not in ("user", "assistant") for role, _ in turns):
        raise BadInput(
            "only system messages, then user and assistant ones, ending with the user's, are "
            "supported; put its messages in that order."
        )
    return Chat("\n\n".join(system) or None, tuple(turns[:-1]), turns[-1][1])


def _is_message(given: Any) -> bool:
    return isinstance(given, dict) and "role" in given


def _content(given: Any) -> str:
    if not isinstance(given, list):
        return as_string(given)
    if not all(isinstance(part, dict) and "text" in part for part in given):
        raise BadInput("only text is sent; remove the images and files from its messages.")
    return "".join(as_string(part["text"]) for part in given)
