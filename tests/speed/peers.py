"""Benchmaker beside its peers and its last release, as whole processes. Prints the table.

    python tests/speed/peers.py [--promptfoo PATH] [--inspect PATH] [--before CHECKOUT]

Each tool runs the same tasks in 2 arms, 5 times, on one loopback mock. Benchmaker's time includes
papermill and the finished report. The tools take turns, and a figure is the median of their runs,
with the lowest and the highest. Memory is the peak of the summed resident sizes of a tool's
processes. "Busy" is the share of the allowed calls in flight, from the first call to the last.

The row `tally` times nothing. Some of its calls fail, and what `benchmaker.load` reads from each
peer's output must be what the mock says that it answered. Exits 1 if a target is missed.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.speed.peer_tools import REPEATS, TOOLS, Work, mock
from tests.speed.processes import measure

PEERS = ("promptfoo", "inspect")


class Row(NamedTuple):
    title: str
    work: Work
    against: tuple[str, ...] = PEERS  # the targets are against the first
    faster: float | None = None
    memory: float | None = None  # as a share of the other's
    busy: float | None = None


ROWS = {
    "2000": Row("{:,} trials", Work(2_000), faster=4),
    "latency": Row("{:,} trials at 200 ms, 64 at once", Work(2_000, 0.2), (), busy=0.95),
    "20000": Row("{:,} trials", Work(20_000), faster=10, memory=0.4),
    "function": Row("{:,} trials of an instant function", Work(20_000), ("before",), faster=3),
    "check": Row("`check` on {:,} tasks", Work(20_000), ("before",), faster=4),
    "peers-latency": Row("{:,} trials at 200 ms, 64 at once", Work(2_000, 0.2)),
    "200000": Row("{:,} trials", Work(200_000)),
    "tally": Row("{:,} trials, some refused", Work(120, 0, 4, faults=True)),
}
USUAL = list(ROWS)[:5]

RUN_A_FUNCTION = """
import benchmaker
trials = benchmaker.run("benchmark.yaml", "run", model=lambda messages: "yes")
assert trials.score.sum() == %d
"""


class Tool(NamedTuple):
    name: str
    command: list[str]
    scratch: Path
    source: Path | None = None  # of a Benchmaker

    @property
    def used_home(self):
        """As its first run left it, so that no timed run builds a cache or a database."""
        return self.scratch / "warm-up" / self.name / "home"


def timed(tool, command, folder):
    if tool.used_home.exists():
        shutil.copytree(tool.used_home, folder / "home")
    bytecode = str(tool.scratch / "bytecode")  # the sources may be read-only
    return measure(command, folder, PYTHONPATH=str(tool.source or ""), PYTHONPYCACHEPREFIX=bytecode)


def questions(work):
    return {f"t{n}": f"Is question {n} a good one?" for n in range(work.trials // 2 // REPEATS)}


def imported(results):
    from benchmaker.importers.results import load

    trials = load([results])
    assert (trials.groupby(["arm", "task"])["repeat"].agg(set) == set(range(1, REPEATS + 1))).all()
    outcomes = trials.score.map({1: "yes", 0: "no"}).fillna("error")
    return Counter(trials.arm + " " + outcomes)


def on_the_mock(tool, work, folder):
    write = TOOLS["benchmaker" if tool.source else tool.name]
    with mock(work) as (url, told):
        arguments, results = write(folder, questions(work), url, work)
        measured = timed(tool, [*tool.command, *arguments.split()], folder)
        done = told()
    calls = Counter(outcome.split()[0] for outcome in Counter(done["tally"]).elements())
    if calls != dict.fromkeys(("bare", "skill"), work.trials // 2):
        sys.exit(f"{tool.name} made the calls {dict(calls)}, for {work.trials} trials.")
    if tool.source and not (folder / results / "report.html").is_file():
        sys.exit(f"{tool.name} left no report.")
    if work.faults and (found := imported(folder / results)) != done["tally"]:
        sys.exit(f"{tool.name}: the mock answered {done['tally']}, but {dict(found)} was read.")
    busy = done["in_flight"] / (done["last"] - done["first"]) / work.concurrency
    return measured._replace(busy=busy)


def on_a_function(tool, work, folder):
    TOOLS["benchmaker"](folder, questions(work), None, work)
    return timed(tool, [sys.executable, "-c", RUN_A_FUNCTION % work.trials], folder)


def checking(tool, work, folder):
    from tests.speed.check import benchmark_of

    written = tool.scratch / f"{work.trials}-tasks"
    if not written.exists():
        benchmark_of(work.trials, written)
    shutil.copytree(written, folder / "benchmark")
    return timed(tool, [*tool.command, "check", "benchmark"], folder)


def once(name, tool, work, folder):
    folder.mkdir(parents=True)
    return {"function": on_a_function, "check": checking}.get(name, on_the_mock)(tool, work, folder)


def spread(figures, form, unit=""):
    low, middle, high = (f"{pick(figures):{form}}" for pick in (min, median, max))
    return f"{middle}{unit} ({low} to {high})"


def against_targets(row, runs):
    """Each target's figure, and whether it is met. A ratio is of runs that followed each other."""
    ours = runs["benchmaker"]
    if row.busy:
        yield f"{row.busy:.0%} busy", median(one.busy for one in ours) >= row.busy
    if pairs := list(zip(ours, runs.get(next(iter(row.against), None), []), strict=False)):
        times = [other.seconds / one.seconds for one, other in pairs]
        shares = [one.megabytes / other.megabytes for one, other in pairs]
        if row.faster:
            said = f"{spread(times, '.1f', ' times as fast')}, for {row.faster}"
            yield said, median(times) >= row.faster
        if row.memory:
            said = f"{spread(shares, '.0%', ' of the memory')}, for {row.memory:.0%}"
            yield said, median(shares) <= row.memory


def print_row(name, tools, given, home):
    """Whether its targets are met."""
    row = ROWS[name]
    work = row.work._replace(trials=given.size or row.work.trials)
    title = row.title.format(work.trials)
    taking_part = [tools[one] for one in ("benchmaker", *row.against) if one in tools]
    if work.faults:
        if not taking_part[1:]:
            sys.exit("No peer was found; give --promptfoo or --inspect.")
        for peer in taking_part[1:]:
            once(name, peer, work, home / name / peer.name)
            print(f"| {title} | {peer.name} | | | | read as the mock answered |", flush=True)
        return True
    runs = {tool.name: [] for tool in taking_part}
    for number in range(given.runs):
        for tool in taking_part:
            runs[tool.name].append(once(name, tool, work, home / name / f"{tool.name}-{number}"))
            print(f"{name}, {tool.name}: {runs[tool.name][-1]}", file=sys.stderr)
    targets = list(against_targets(row, runs))
    verdicts = "; ".join(f"{said}: {'met' if met else 'missed'}" for said, met in targets)
    for tool, measured in runs.items():
        seconds, cpu, megabytes, busy = zip(*measured, strict=True)
        taken = spread(seconds, ".1f", " s")
        taken += f", {spread(busy, '.1%', ' busy')}" if work.latency else ""
        cells = title, tool, taken, f"{median(cpu):.1f} s", spread(megabytes, ",.0f", " MB")
        print(f"| {' | '.join(cells)} | {verdicts * (tool == 'benchmaker')} |", flush=True)
    return all(met for _, met in targets)


def tools_from(given, scratch):
    ours = [sys.executable, "-m", "benchmaker"]
    yield Tool("benchmaker", ours, scratch, Path(__file__).resolve().parents[2])
    if given.before:
        if not (given.before / "benchmaker").is_dir():
            sys.exit(f"{given.before} is no checkout of Benchmaker.")
        yield Tool("before", ours, scratch, given.before.absolute())
    for peer in PEERS:
        if named := getattr(given, peer):
            found = shutil.which(named) or sys.exit(f"{named} was not found.")
            yield Tool(peer, [os.path.abspath(found)], scratch)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=USUAL)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--size", type=int, help="of every row, to try this script out")
    for peer in PEERS:
        parser.add_argument(f"--{peer}", default=shutil.which(peer), help="its executable")
    parser.add_argument("--before", type=Path, help="a checkout of an earlier Benchmaker")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the outputs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        tools = {tool.name: tool for tool in tools_from(given, scratch)}
        for tool in tools.values():  # untimed, so that none pays for a cold disk or for compiling
            once("warm-up", tool, Work(2 * REPEATS), tool.used_home.parent)
        print("| Work | Tool | Time | CPU time | Memory | Target |\n|---|---|---|---|---|---|")
        home = (given.keep or scratch).absolute()
        met = [print_row(name, tools, given, home) for name in given.rows]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
