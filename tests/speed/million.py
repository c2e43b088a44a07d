"""A table of 1,000,000 trials must be analysed in under 20 s and 2 GB on 2 cores.

Each kind of table is loaded and analysed in a process of its own, imports included. The row
`report` is the whole `benchmaker report` command on the CSV, with all its processes' memory.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from processes import measure

SECONDS, BYTES = 20, 2e9
KINDS = ("csv", "semicolons", "wide", "jsonl", "parquet", "trials.csv", "report")


def write(kind, folder, trials):
    import numpy as np
    import pandas as pd

    from benchmaker import table

    random = np.random.default_rng(0)
    row = np.arange(trials)
    skill = row // 5 % 2
    frame = pd.DataFrame(
        {
            "task": "task-" + pd.Series(row // 10).astype("str"),
            "arm": np.where(skill, "skill", "bare"),
            "model": "a-model",
            "repeat": row % 5 + 1,
            "score": random.binomial(4, 0.5 + 0.1 * skill) / 4,
            "status": np.where(random.random(trials) < 0.01, "error", "ok"),
            "cost_usd": random.gamma(2, 0.01, trials),
            "seconds": random.gamma(2, 5, trials),
            "input_tokens": random.integers(100, 9000, trials),
            "output_tokens": random.integers(10, 900, trials),
        }
    )
    path = folder / {"semicolons": "de.csv", "wide": "wide.csv"}.get(kind, f"table.{kind}")
    match kind:
        case "csv":
            frame.to_csv(path, index=False)
        case "semicolons":
            frame.to_csv(path, index=False, sep=";", decimal=",", lineterminator="\r\n")
        case "wide":
            frame.pivot(index=["task", "repeat"], columns="arm", values="score").to_csv(path)
        case "jsonl":
            frame.to_json(path, orient="records", lines=True)
        case "parquet":
            frame.to_parquet(path)
        case "trials.csv":
            status = frame.status.map({"ok": "completed", "error": "infrastructure_error"})
            table.write_csv(table.conform(frame.assign(status=status)), path)
    print(path)


def analyse(path, trials):
    import benchmaker
    from benchmaker.importers.results import load

    start = time.perf_counter()
    loaded = load([path])
    print(f"{time.perf_counter() - start:.1f} s")
    result = benchmaker.uplift(loaded)
    assert len(loaded) == trials and len(result.cells) == trials // 10
    assert abs(result.comparisons.uplift.iloc[0] - 0.1) < 3 / trials**0.5


def child(*arguments):
    """Its output, wall seconds and peak memory."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, __file__, *arguments], stdout=subprocess.PIPE
    ) as process:
        output = process.stdout.read().decode().strip()
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(arguments)}")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return output, time.perf_counter() - start, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1_000_000)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--analyse", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.write:
        return write(given.write[0], Path(given.write[1]), given.trials)
    if given.analyse:
        return analyse(given.analyse, given.trials)
    print("| Table | Load | Whole process | CPU | Peak memory |\n|---|---|---|---|---|")
    missed = []
    for kind in given.kinds:
        with tempfile.TemporaryDirectory() as folder:
            size = f"--trials={given.trials}"
            path, *_ = child(size, "--write", "csv" if kind == "report" else kind, folder)
            before = os.times()
            if kind == "report":
                command = [sys.executable, "-m", "benchmaker", "report", path, "--out", "out"]
                measured = measure(command, Path(folder))
                loading, wall, peak = "", measured.seconds, measured.megabytes * 1e6
            else:
                loading, wall, peak = child(size, "--analyse", path)
            cpu = sum(os.times()[2:4]) - sum(before[2:4])
        print(
            f"| {kind} | {loading} | {wall:.1f} s | {cpu:.1f} s | {peak / 1e9:.2f} GB |", flush=True
        )
        missed += [kind] * (wall > SECONDS or peak > BYTES)
    return f"Over {SECONDS} s or {BYTES / 1e9:g} GB: {', '.join(missed)}" if missed else None


if __name__ == "__main__":
    sys.exit(main())
