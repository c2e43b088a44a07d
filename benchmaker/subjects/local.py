"""The embedded model: a small Llama-family model that runs on the CPU, with no key."""

import json
from functools import cached_property
from typing import TYPE_CHECKING, Any

from benchmaker.errors import BadInput
from benchmaker.registry import Traits
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Fault, Reply, Request, Usage, reply_from
from benchmaker.subjects.families import output_limit

if TYPE_CHECKING:
    from benchmaker.subjects.local_engine import Decoding

TEMPERATURE = 0.7


class LocalModel:
    traits = Traits(concurrency=64, max_tokens=256, free=True)

    def __init__(self, model: Model) -> None:
        # Not before it is needed, since reading a benchmark only asks for the traits.
        from jinja2.sandbox import ImmutableSandboxedEnvironment
        from tokenizers import Tokenizer

        from benchmaker.subjects.local_engine import Batches, converted

        folder = converted(model.served_name)
        source = folder / "source"
        config = json.loads((source / "config.json").read_bytes())
        chat = json.loads((source / "tokenizer_config.json").read_bytes())
        if (template := source / "chat_template.jinja").exists():
            chat["chat_template"] = template.read_text(encoding="utf-8")
        if "chat_template" not in chat:
            raise BadInput(f"{model.id} has no chat template; use its Instruct version.")
        jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self._template = jinja.from_string(chat["chat_template"], chat)
        self._tokenizer = Tokenizer.from_file(source / "tokenizer.json").compile()
        self._version = (source / "version").read_text()
        self._context, ends = config["max_position_embeddings"], config["eos_token_id"]
        self._ends = tuple(ends) if isinstance(ends, list) else (ends,)
        self._max_tokens = output_limit(model) or self._context
        temperature = TEMPERATURE if model.temperature is None else model.temperature
        self._batches = Batches(folder, temperature)

    async def reply(self, request: Request) -> Reply:
        from benchmaker.subjects.local_engine import Decoding

        chat = request.chat
        system = chat[: bool(request.system)]
        prompt = self._tokens(self._template.render(messages=chat, add_generation_prompt=True))
        opening = self._tokens(self._template.render(messages=system)) if system else []
        opening = opening if prompt[: len(opening)] == opening else []
        room = min(self._max_tokens, self._context - len(prompt))
        if room < 1:
            raise Fault(
                f"the prompt is over {self._context} tokens", "rejected", cost_usd=0, began=False
            )
        decoding, rest = Decoding(tuple(opening), room, self._ends), prompt[len(opening) :]
        if request.schema:
            text = json.dumps(await self._fill(request.schema, rest, decoding))
            return Reply(text, usage=Usage(len(prompt), 0, 0, len(self._tokens(text))))
        output = await self._batches.generate(rest, decoding)
        stop_reason = "stop" if output and output[-1] in self._ends else "truncated"
        usage = Usage(len(prompt), 0, 0, len(output))
        return reply_from(self._tokenizer.decode(output), stop_reason, usage)

    async def _fill(
        self, schema: dict[str, Any], prompt: list[str], decoding: "Decoding"
    ) -> dict[str, Any]:
        """A flat object of texts and choices. A small model cannot be trusted to write the JSON
        around them, so it is written for it."""
        filled: dict[str, Any] = {}
        for name, field in schema["properties"].items():
            quoted = field["type"] == "string"
            so_far = json.dumps({**filled, name: ""}).removesuffix('"}' if quoted else ' ""}')
            start = prompt + self._tokens(so_far)
            if options := field.get("enum", None if quoted else [True, False]):
                by_token = {
                    self._tokens(option if quoted else f" {json.dumps(option)}")[0]: option
                    for option in options
                }
                banned = tuple(token for token in self._vocabulary if token not in by_token)
                one = decoding._replace(max_tokens=1, banned=banned)
                (chosen,) = await self._batches.generate(start, one)
                filled[name] = by_token[self._tokenizer.id_to_token(chosen) or ""]
            else:
                output = await self._batches.generate(start, decoding._replace(ends=self._closing))
                filled[name] = self._tokenizer.decode(output).partition('"')[0].strip()
        return filled

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        return self._tokenizer.get_vocab()

    @cached_property
    def _closing(self) -> tuple[int, ...]:
        return (*self._ends, *(n for token, n in self._vocabulary.items() if '"' in token))

    def _tokens(self, text: str) -> list[str]:
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [self._tokenizer.id_to_token(number) or "" for number in ids]

    async def version(self) -> str | None:
        return self._version

    async def close(self) -> None:
        pass
