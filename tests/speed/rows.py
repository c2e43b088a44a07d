"""100,000 rows load and plan within 10 s: `python tests/speed/rows.py`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

import pandas as pd

ROWS, TARGET = 100_000, 10
BENCHMARK = """
tasks:
  - rows: cases.%s
    prompt: "Which team gets this? {{ ticket_text }}"
    checks: [{name: exact_answer, args: {answer: "{{ team }}"}}]
models: [{id: openai/small, base_url: "http://127.0.0.1:9/v1"}]
arms: {bare: {}, terse: {system: Answer in one line.}}
"""
PLAN = """
import sys
from benchmaker.studies.dry_run import plan
assert "100,000 tasks" in str(plan(sys.argv[1]))
"""

frame = pd.DataFrame(
    {
        "Ticket text": [f"Order {n}, placed last week, has not come. " * 5 for n in range(ROWS)],
        "Team": [f"team {n}" for n in range(ROWS)],
    }
)
WRITERS = {
    "csv": lambda path: frame.to_csv(path, index=False),
    "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
    "parquet": frame.to_parquet,
    "xlsx": lambda path: frame.to_excel(path, index=False),
}

with tempfile.TemporaryDirectory() as folder:
    for suffix in sys.argv[1:] or WRITERS:
        WRITERS[suffix](Path(folder, f"cases.{suffix}"))
        Path(folder, "benchmark.yaml").write_text(BENCHMARK % suffix)
        before, start = getrusage(RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run([sys.executable, "-c", PLAN, folder], check=True)
        after, seconds = getrusage(RUSAGE_CHILDREN), time.perf_counter() - start
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{suffix}: {seconds:.1f} s of {TARGET}, {cpu:.1f} s CPU, {after.ru_maxrss >> 10} MB")
