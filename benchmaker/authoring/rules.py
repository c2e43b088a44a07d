"""A model's part in mining: it writes the prompts, and turns the rules of an instruction file into
checks, each of which is seen to fail."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from benchmaker.authoring.harness_benchmark import harness_of
from benchmaker.authoring.issues import write_issues
from benchmaker.authoring.questions import Questioner, for_prose, questioning, room_of
from benchmaker.errors import BadInput
from benchmaker.evidence.findings import clipped
from benchmaker.repos.mining.history import Change, Commit
from benchmaker.repos.mining.miner import SCRATCH, Miner
from benchmaker.repos.mining.rules import Rule, add_rules, rule, verdicts
from benchmaker.repos.tasks import read_repo_task
from benchmaker.runner.progress import Shortfall
from benchmaker.spec.benchmark import Limits
from benchmaker.spec.checks import Check
from benchmaker.spec.model import Model
from benchmaker.spec.reading import read_yaml
from benchmaker.spec.sources import read_defaults
from benchmaker.spec.tree import Tree
from benchmaker.spec.validation import validated
from benchmaker.words import counted

TASKS_TRIED = 3  # in search of one whose commit keeps a rule


class _Drafted(BaseModel):
    section: str
    rule: str
    name: Literal["command", "untouched", "file_exists"] | None = None
    args: dict[str, Any] = {}
    breaks: str = ""


class _Rules(BaseModel):
    rules: list[_Drafted]


def rules_in(file: Path) -> list[Check]:
    """The benchmark's checks of adherence on which a commit can be tried."""
    checks = read_defaults(read_yaml(file), file).values.get("checks", ())
    rules = [check for check in checks if check.metric == "adherence"]
    if len({rule.label for rule in rules} - {None}) < len(rules):
        raise BadInput(f"{file}: defaults: give each check of adherence a `label` of its own.")
    # A commit shows its files, and not how they were made.
    return [rule for rule in rules if rule.args.needs != "tool calls"]


async def ask_model(
    model: Model,
    usd: float | None,
    patience: float,
    miner: Miner,
    checkout: Path,
    commits: Sequence[Commit],
) -> tuple[list[str], Shortfall | None]:
    """Has the model write the prompts, and the rules of each new text of the instructions."""
    model, lines = for_prose(model), []
    calls, harness, tasks = miner.out / SCRATCH / "calls", harness_of(checkout), miner.tasks()
    mined = [commit for commit in commits if commit.hash in tasks][:TASKS_TRIED]

    async def with_rules(harness: Tree) -> None:
        lines.extend(await _draft_rules(questioner, model, harness, miner, mined))

    async with questioning(calls, [model], Limits(usd=usd), patience) as questioner:
        for name, why in sorted((await write_issues(miner, commits, model, questioner)).items()):
            lines.append(f"{name} keeps its prompt. The issue was refused, as {why}")
        if harness and harness.identity != miner.records.rules_from:
            await questioner.each([harness], with_rules)
        issues = sum(bool(task.written_by) for task in miner.tasks().values())
        lines.append(f"A model wrote {counted(issues, 'prompt')}. {questioner.spent}")
        return lines, questioner.shortfall()


async def _draft_rules(
    questioner: Questioner, model: Model, harness: Tree, miner: Miner, mined: Sequence[Commit]
) -> list[str]:
    """Adds them to the benchmark. Returns what the user should know of them."""
    if not mined:
        return ["No check was drafted for its rules, as these commits hold no task; raise --last."]
    known = [check.label for check in rules_in(miner.out / "benchmark.yaml")]
    texts = {
        path: file.content.decode(errors="replace")
        for path, file in harness.files.items()
        if path.endswith(".md") and "/skills/" not in path
    }
    room = room_of(model) // 3
    written = await questioner.have_written(
        model,
        "repo_rules",
        _Rules,
        instructions=clipped("\n\n".join(f"[{p}]\n{text}" for p, text in texts.items()), 2 * room),
        paths=clipped("\n".join(Change(mined[0]).after.files), room),
        known=known,
    )
    new: dict[str, Rule] = {}
    left_out = []
    for one in written.rules:
        label = f"{one.section}: {one.rule}"
        try:
            if not one.name or "files" in one.args:
                raise BadInput("no check on the files can tell")
            made = rule(
                label, one.name, **{k: one.args[k] for k in one.args.keys() - {"label", "name"}}
            )
            await _prove(validated(Check, made, "its check"), one.breaks, miner, mined)
            if label not in known:
                new[label] = made
        except BadInput as error:
            left_out.append(f"Not measured: {label} ({error}).")
    add_rules(miner.out, list(new.values()))
    miner.records.rules_from = harness.identity
    miner.records.save(miner.out)
    return [f"A model wrote checks for {counted(len(new), 'rule')}; read them first.", *left_out]


async def _prove(check: Check, breaks: str, miner: Miner, commits: Sequence[Commit]) -> None:
    """Raises BadInput unless it passes on a commit, and a command then fails after `breaks`."""
    tried = [check]
    if run := getattr(check.args, "run", None):
        spoilt = {"run": f"(\n{breaks or 'true'}\n) >/dev/null 2>&1\n{run}"}
        tried.append(validated(Check, {"name": "command", "args": spoilt}, "its check"))
    for commit in commits:
        task = read_repo_task(miner.folder_of(miner.records.commits[commit.hash]))
        (is_kept, _), *broken = await verdicts(tried, task, Change(commit), miner.sandbox)
        if is_kept and any(passes for passes, _ in broken):
            raise BadInput("its check still passes when the rule is broken")
        if is_kept:
            return
    if run:
        raise BadInput("the maintainers' own commits fail its check")
