"""Fetches a Llama-family model, converts it for CTranslate2, and calls it in batches."""

import asyncio
import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from ctranslate2.specs import Activation, TransformerDecoderModelSpec
from filelock import FileLock
from huggingface_hub import cached_assets_path, snapshot_download
from safetensors import deserialize
from tokenizers import Tokenizer

from benchmaker.errors import BadInput
from benchmaker.spec.identity import identity
from benchmaker.subjects.base import Fault

_KEPT = ("tokenizer.json", "tokenizer_config.json", "config.json")


def converted(name: str) -> Path:
    """The folder of the converted model, with its tokenizer and `version` under source/."""
    source = Path(name).expanduser()
    stamps = [(str(f.resolve()), f.stat().st_mtime) for f in sorted(source.glob("*.safetensors"))]
    folder = cached_assets_path("benchmaker", "int8-v1") / identity(name, stamps)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            draft = folder.with_suffix(".part")
            shutil.rmtree(draft, ignore_errors=True)
            source = source if stamps else _download(name)
            (draft / "source").mkdir(parents=True)
            try:
                _convert(source, draft)
            except (OSError, KeyError) as error:
                raise BadInput(f"local/{name}: its files lack {error}.") from None
            for file in (*_KEPT, *(path.name for path in source.glob("chat_template.jinja"))):
                shutil.copyfile(source / file, draft / "source" / file)
            (draft / "source/version").write_text(identity(stamps) if stamps else source.name[:12])
            draft.rename(folder)
    return folder


def _download(name: str) -> Path:
    try:
        _llama_config(Path(snapshot_download(name, allow_patterns=["config.json"])))
        wanted = [*_KEPT, "chat_template.jinja", "*.safetensors"]
        return Path(snapshot_download(name, allow_patterns=wanted))
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise BadInput(f"local/{name}: is no folder, and cannot be downloaded: {reason}") from None


def _llama_config(source: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((source / "config.json").read_bytes())
    rope = config.get("rope_parameters") or {}
    unusual = any(map(config.get, ("rope_scaling", "attention_bias", "mlp_bias")))
    unusual = unusual or rope.get("rope_type", "default") != "default"
    if unusual or config.get("model_type") != "llama":
        raise BadInput(
            "local/ runs plain Llama-family models, such as SmolLM2; "
            "serve this one with llama.cpp, Ollama or vLLM, and use openai/ with `base_url`."
        )
    return config | rope


def _tensors(source: Path) -> dict[str, Any]:
    def array(tensor: dict[str, Any]) -> Any:
        if tensor["dtype"] == "BF16":  # numpy has none; it is the upper half of a float32
            return (np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16).view("f4")
        return np.frombuffer(tensor["data"], {"F16": "f2", "F32": "f4"}[tensor["dtype"]])

    return {
        name.removeprefix("model.").removesuffix(".weight"): array(found).reshape(found["shape"])
        for file in source.glob("*.safetensors")
        for name, found in deserialize(file.read_bytes())  # type: ignore[no-untyped-call]
    }


def _convert(source: Path, target: Path) -> None:
    config, weights = _llama_config(source), _tensors(source)
    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        num_heads_kv=config.get("num_key_value_heads"),
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=config.get("rope_theta", 10_000),
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = weights["embed_tokens"]
    decoder.projection.weight = weights.get("lm_head", weights["embed_tokens"])
    decoder.layer_norm.gamma = weights["norm"]
    for number, layer in enumerate(decoder.layer):
        at, attention, ffn = f"layers.{number}.", layer.self_attention, layer.ffn
        attention.layer_norm.gamma = weights[f"{at}input_layernorm"]
        attention.linear[0].weight = np.vstack([weights[f"{at}self_attn.{x}_proj"] for x in "qkv"])
        attention.linear[1].weight = weights[f"{at}self_attn.o_proj"]
        ffn.layer_norm.gamma = weights[f"{at}post_attention_layernorm"]
        ffn.linear_0.weight = weights[f"{at}mlp.gate_proj"]
        ffn.linear_0_noact.weight = weights[f"{at}mlp.up_proj"]
        ffn.linear_1.weight = weights[f"{at}mlp.down_proj"]
    tokenizer = Tokenizer.from_file(source / "tokenizer.json").compile()
    vocabulary = [tokenizer.id_to_token(n) or f"<unused{n}>" for n in range(config["vocab_size"])]
    spec.register_vocabulary(vocabulary)
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = vocabulary[0]
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))


# Gathers calls to a CTranslate2 model into batches, which is several times faster on a CPU.

BATCH = 16
CACHED_OPENINGS = 8  # each holds the model's state for a whole system prompt


class Decoding(NamedTuple):
    """Calls share a batch where these are the same."""

    opening: tuple[str, ...]  # tokens before the prompt, which the model reads once for all
    max_tokens: int
    ends: tuple[int, ...]
    banned: tuple[str, ...] = ()


@dataclass(eq=False)
class _Call:
    decoding: Decoding
    prompt: list[str]
    output: asyncio.Future[list[int]]


class Batches:
    def __init__(self, folder: Path, temperature: float) -> None:
        threads = min(8, os.cpu_count() or 1)
        self._generator = ctranslate2.Generator(str(folder), intra_threads=threads)
        self._temperature = temperature
        self._waiting: list[_Call] = []
        self._serving: asyncio.Task[None] | None = None
        self._cached: set[tuple[str, ...]] = set()

    async def generate(self, prompt: list[str], decoding: Decoding) -> list[int]:
        """The new tokens' ids, with the one that ended them."""
        call = _Call(decoding, prompt, asyncio.get_running_loop().create_future())
        self._waiting.append(call)
        if not self._serving or self._serving.done():
            self._serving = asyncio.create_task(self._serve())
        return await call.output

    async def _serve(self) -> None:
        while batch := await self._next_batch():
            try:
                results = await asyncio.to_thread(self._run, batch)
            except (RuntimeError, ValueError, MemoryError) as error:
                results = [Fault(f"the local model failed: {error}", "fatal")] * len(batch)
            for call, result in zip(batch, results, strict=True):
                if call.output.cancelled():
                    continue
                if isinstance(result, Fault):
                    call.output.set_exception(result)
                else:
                    call.output.set_result(result.sequences_ids[0])

    async def _next_batch(self) -> list[_Call]:
        """The oldest call, and those nearest to it in length: a longer prompt holds up the rest."""
        await asyncio.sleep(0.005)  # lets the trials that were just answered ask again
        if not (waiting := [call for call in self._waiting if not call.output.done()]):
            return []
        alike = [call for call in waiting if call.decoding == waiting[0].decoding]
        batch = sorted(alike, key=lambda call: abs(len(call.prompt) - len(alike[0].prompt)))[:BATCH]
        self._waiting = [call for call in waiting if call not in batch]
        return batch

    def _run(self, batch: list[_Call]) -> Any:
        decoding = batch[0].decoding
        if len(self._cached) < CACHED_OPENINGS:
            self._cached.add(decoding.opening)
        return self._generator.generate_batch(
            [call.prompt for call in batch],
            static_prompt=list(decoding.opening) or None,
            cache_static_prompt=decoding.opening in self._cached,
            include_prompt_in_result=False,
            max_length=decoding.max_tokens,
            end_token=list(decoding.ends),
            return_end_token=True,
            suppress_sequences=[[token] for token in decoding.banned],
            sampling_topk=0 if self._temperature else 1,
            sampling_temperature=self._temperature or 1,
            callback=lambda step: batch[step.batch_id].output.cancelled(),
        )
