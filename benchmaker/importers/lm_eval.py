"""lm-evaluation-harness: the `samples_*.jsonl` that `--log_samples` writes."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmaker.errors import BadInput
from benchmaker.importers.files import json_lines, read_json
from benchmaker.importers.results.record import Record, Totals
from benchmaker.spec.identity import identity

NAME = "lm-evaluation-harness"
_FILE = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)")


def claims(document: dict[str, Any]) -> bool:
    return {"doc_id", "resps"} <= document.keys()


def samples_of(path: Path, document: Any) -> list[Path]:
    """The samples that belong to a `results_*.json`; none for any other file."""
    if not {"results", "configs", "n-shot"} <= document.keys():
        return []
    stamp = path.stem.removeprefix("results")
    if found := sorted(p for p in path.parent.glob("samples_*.jsonl") if p.stem.endswith(stamp)):
        return found
    raise BadInput(f"{path} holds only averages; run lm-evaluation-harness with `--log_samples`.")


def read(path: Path, first: Any) -> Iterator[Record]:
    suite, stamp = named.groups() if (named := _FILE.fullmatch(path.stem)) else ("", "")
    beside = path.with_name(f"results_{stamp}.json")
    run = read_json(beside) if beside.is_file() else {}
    upwards = run.get("higher_is_better", {}).get(suite) or {}
    traits = {
        "task": suite,
        "system_instruction": run.get("system_instruction"),
        "shots": run.get("n-shot", {}).get(suite),
        "chat_template": run.get("chat_template_sha"),
        "gen_kwargs": run.get("config", {}).get("gen_kwargs"),
    }
    stored = run.get("results", {}).get(suite) or {}
    means = {name.removesuffix(",none"): mean for name, mean in stored.items()}
    means |= {f"{name} (lower is better)": mean for name, mean in means.items()}
    totals = Totals(f"The total of {suite} in the results file", means)
    records: dict[str, Record] = {}
    lines: Counter[str] = Counter()
    for _, sample in json_lines(path):
        task = str(sample["doc_id"])
        lines[task] += 1  # a document has a line for each filter
        if task not in records:
            records[task] = Record(
                task,
                identity(path.name, task, sample["resps"]),
                {"model": run.get("model_name") or None, **_texts(sample)},
                traits=traits,
                suite=suite,
                totals=totals,
                date=run.get("date"),
                question=identity(sample["doc"]),
                key=identity(sample.get("target")),
            )
        sieve = sample.get("filter", f"filter {lines[task]}" if lines[task] > 1 else "none")
        for metric in sample.get("metrics") or [name for name in sample if name != "doc_id"]:
            if isinstance(value := sample[metric], int | float) and metric != "target":
                name = metric if sieve == "none" else f"{metric},{sieve}"
                # So that an error rate is never taken for a score by mistake.
                name += " (lower is better)" if upwards.get(metric) is False else ""
                records[task].metrics[name] = value
    stated = run.get("n-samples", {}).get(suite, {}).get("effective", 0)
    for found in records.values():
        if stated > len(records):
            found.note = f"{path.name} holds {len(records)} of its run's {stated} samples."
        yield found


def _texts(sample: dict[str, Any]) -> dict[str, Any]:
    def first(value: Any) -> Any:
        while value and isinstance(value, list | dict):
            value = next(iter(value.values() if isinstance(value, dict) else value))
        return value or None

    generated = isinstance(first(sample["resps"]), str) and isinstance(sample["resps"][0][0], str)
    return {
        "prompt": first(sample.get("arguments")),
        "answer": first(sample["resps"]) if generated else sample.get("filtered_resps"),
    }
