"""Takes each commit through the funnel, writes its task, and keeps the outcome in `mined.json`."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date
from itertools import combinations, count
from math import ceil
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from benchmaker import saving
from benchmaker.errors import BadInput
from benchmaker.outcome import notify
from benchmaker.repos.mining import prompts
from benchmaker.repos.mining.fairness import OF_THE_PROMPT, Doubt, doubts
from benchmaker.repos.mining.history import Change, Commit
from benchmaker.repos.mining.rules import verdicts
from benchmaker.repos.mining.screening import (
    OF_THE_ENVIRONMENT,
    Reason,
    Rejected,
    Tests,
    days_to_try,
    screen_code,
    screen_paths,
    screen_prompt,
    validated_tests,
)
from benchmaker.repos.tasks import read_repo_task
from benchmaker.sandbox import check_sandbox
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.checks import Check
from benchmaker.spec.identity import identity
from benchmaker.spec.task import Task

# `mined.json`: what became of each commit, so that none is tried twice.

FORMAT = 1
FILE = "mined.json"
SCRATCH = ".mining"  # as deep as tasks/, so that a draft's path to the repository stays right


class Record(BaseModel):
    day: date
    subject: str
    rejected: str | None = None  # the name of a `Reason`
    detail: str = ""
    task: str | None = None  # its folder's name
    prompt: str = ""  # the identity of task.md as it was written, which shows a later edit
    thin: bool = False
    doubts: dict[str, str] = {}  # why it is set aside: by the name of a `Doubt`, its particulars
    unrun: list[str] = []  # files of tests
    seconds: float = 0  # of one run of its tests
    rules: dict[str, str] = {}  # by the identity of each rule tried: why its commit fails it
    written_by: str | None = None  # the model that wrote the prompt
    to_fix: list[str] = []
    flaky: list[str] = []
    change: str = ""  # the identity of its change to the code
    added: list[str] = []  # of each longer line of code, for finding follow-ups
    removed: list[str] = []


class Records(BaseModel):
    format: int = FORMAT
    tried_with: str = ""  # the identity of the settings under which tests did not run
    rules_from: str = ""  # the identity of the harness whose rules a model has drafted
    commits: dict[str, Record] = {}

    @classmethod
    def read(cls, folder: Path) -> "Records":
        if not (path := folder / FILE).exists():
            return cls()
        try:
            saving.refuse_newer(path, _Format.model_validate_json(path.read_bytes()).format, FORMAT)
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise BadInput(f"{path}: is damaged; restore it, or choose another --out.") from None

    def save(self, folder: Path) -> None:
        empty = {
            name: {field for field, value in record if not value and field != "subject"}
            for name, record in self.commits.items()
        }
        saving.write(folder / FILE, self.model_dump_json(indent=1, exclude={"commits": empty}))


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    (folder / SCRATCH).mkdir(parents=True, exist_ok=True)
    (folder / SCRATCH / ".gitignore").write_text("*\n")
    try:
        lock = FileLock(folder / SCRATCH / "owner").acquire(timeout=0)
    except Timeout:
        raise BadInput(f"{folder}: is being mined already; wait, or use another --out.") from None
    with lock:
        yield


class _Format(BaseModel):
    format: int


# Groups the tasks that work on the same thing, so that the statistics count them as one.

TELLING = 25  # characters; a shorter line of code is anywhere
WITHIN = 90  # days


def marks(lines: list[str]) -> list[str]:
    own = (line for line in lines if not line.startswith(("import ", "from ", "def ", "__all__")))
    return sorted({identity(line)[:8] for line in own if len(line) >= TELLING})


def groups_of(tasks: Sequence[Record]) -> dict[str, str]:
    """For each task that is in a group, the name of the group's first task."""
    groups = {str(task.task): {str(task.task)} for task in tasks}
    for one, other in combinations(tasks, 2):
        if _are_related(one, other):
            joined = groups[str(one.task)] | groups[str(other.task)]
            groups.update(dict.fromkeys(joined, joined))
    return {name: min(group) for name, group in groups.items() if len(group) > 1}


def _are_related(one: Record, other: Record) -> bool:
    """Soon after the other, one rewrites its lines, or has to mend the same test."""
    if abs((one.day - other.day).days) > WITHIN:
        return False
    mine, theirs = ({name.partition("[")[0] for name in task.to_fix} for task in (one, other))
    rewritten = ({*one.added} & {*other.removed}) | ({*other.added} & {*one.removed})
    return bool(rewritten or mine & theirs)


THIN, FULL = "thin prompt", "full prompt"  # categories, so that a report shows them apart
ASIDE = "set-aside"  # beside tasks/, to which the user may move them
SHORTEST_TIMEOUT, FIRST_TIMEOUT = 60, 300  # seconds; the second, until a run has been timed
PATIENCE = 10  # times as long as the tests take
TELL_EVERY = 30  # seconds
HOPELESS = 5  # commits whose tests do not run, before those of any commit have


@dataclass
class Miner:
    out: Path
    sandbox: Sandboxing
    settings: dict[str, str]  # for every task.yaml
    leaks: Callable[[Task], Iterable[str]]  # what `check` would hold against a prompt
    records: Records = field(init=False)

    def __post_init__(self) -> None:
        self.records = Records.read(self.out)
        now, again = identity(self.settings, self.sandbox.settings()), [Reason.unreadable]
        if self.records.tried_with != now or self.is_hopeless():
            again += [*OF_THE_ENVIRONMENT, Reason.already_passes]
        names = {reason.name for reason in again}
        kept = {h: one for h, one in self.records.commits.items() if one.rejected not in names}
        self.records = Records(tried_with=now, rules_from=self.records.rules_from, commits=kept)

    def is_hopeless(self, after: int = 1) -> bool:
        """Whether the tests have failed to run so often, and have never run."""
        fates = [one.rejected for one in self.records.commits.values()]
        ran = {None, Reason.already_passes.name, Reason.still_fails.name, Reason.flaky.name}
        failures = fates.count(Reason.setup.name) + fates.count(Reason.no_run.name)
        return failures >= after and ran.isdisjoint(fates)

    def folder_of(self, record: Record) -> Path:
        in_use = self.out / "tasks" / str(record.task)
        return self.out / ASIDE / in_use.name if record.doubts and not in_use.is_dir() else in_use

    def tasks(self) -> dict[str, Record]:
        """By commit, with those set aside. One whose folder the user has deleted stays away."""
        found = self.records.commits.items()
        return {name: one for name, one in found if one.task and self.folder_of(one).is_dir()}

    def is_aside(self, record: Record) -> bool:
        return self.folder_of(record).parent.name == ASIDE

    def lift_doubts(self, record: Record) -> None:
        """Those that its new prompt has answered."""
        folder, lifted = self.folder_of(record), {doubt.name for doubt in OF_THE_PROMPT}
        record.doubts = {name: why for name, why in record.doubts.items() if name not in lifted}
        (place := self.folder_of(record)).parent.mkdir(exist_ok=True)
        folder.rename(place)

    async def apply_rules(self, rules: Sequence[Check], commits: Sequence[Commit]) -> None:
        """Exempts each task from the rules that its own commit does not keep."""
        named, tasks = {identity(rule.settings()): rule for rule in rules}, self.tasks()
        for commit in (commit for commit in commits if commit.hash in tasks):
            record = tasks[commit.hash]
            if self.is_aside(record) or named.keys() == record.rules.keys():
                continue
            notify(f"Trying the rules on {commit.hash[:8]}.")
            due = {name: rule for name, rule in named.items() if name not in record.rules}
            task = read_repo_task(self.folder_of(record))
            found = await verdicts([*due.values()], task, Change(commit), self.sandbox)
            known = record.rules | {
                name: "" if is_kept else seen or "it fails"
                for name, (is_kept, seen) in zip(due, found, strict=True)
            }
            record.rules = {name: known[name] for name in named}
            exempt = [rule.label for name, rule in named.items() if known[name]]
            self.amend(record, "exempt_from", exempt, r"\[.*\]")
            self.records.save(self.out)

    async def mine(self, commits: Sequence[Commit]) -> None:
        due = [c for c in commits if c.hash not in self.records.commits and self._may_do(c)]
        self.records.save(self.out)
        if due:
            await check_sandbox(self.sandbox)
        waiting, done = iter(due), 0

        async def work() -> None:
            nonlocal done
            for commit in waiting:
                if self.is_hopeless(HOPELESS):
                    return
                record = await self._try(commit)
                self.records.save(self.out)
                done += 1
                fate = Reason[record.rejected].value if record.rejected else "a task"
                notify(f"{done} of {len(due)}: {commit.hash[:8]} {commit.subject[:50]}: {fate}")

        # Tests that are short of processor time turn flaky.
        workers = [asyncio.create_task(work()) for _ in range(max(1, (os.cpu_count() or 1) // 2))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
            self._group()

    async def _remind(self, commit: Commit) -> None:
        """So that a test that hangs does not look like a hang of ours."""
        for waited in count(TELL_EVERY, TELL_EVERY):
            await asyncio.sleep(TELL_EVERY)
            limit = f"A run of its tests may take {self._timeout()} s."
            notify(f"Still at {commit.hash[:8]}, after {waited} s. {limit}")

    def _timeout(self, seconds: float = 0) -> int:
        """For tests that take so long, or else as long as those of other commits have."""
        seconds = seconds or max((one.seconds for one in self.records.commits.values()), default=0)
        return max(SHORTEST_TIMEOUT, ceil(PATIENCE * seconds)) if seconds else FIRST_TIMEOUT

    def _may_do(self, commit: Commit) -> bool:
        try:
            screen_paths(commit)
        except Rejected as rejected:
            self._reject(commit, rejected)
            return False
        return True

    def _reject(self, commit: Commit, why: Rejected) -> Record:
        record = Record(
            day=commit.day, subject=commit.subject, rejected=why.reason.name, detail=why.detail
        )
        self.records.commits[commit.hash] = record
        return record

    async def _try(self, commit: Commit) -> Record:
        draft = self.out / SCRATCH / commit.name
        reminding = asyncio.create_task(self._remind(commit))
        try:
            record = await self._task_from(commit, draft)
            # A folder is there already if the last run was killed just here.
            if not (folder := self.folder_of(record)).exists():
                folder.parent.mkdir(exist_ok=True)
                draft.rename(folder)
            self.records.commits[commit.hash] = record
            return record
        except Rejected as rejected:
            return self._reject(commit, rejected)
        except BadInput as error:
            return self._reject(commit, Rejected(Reason.unreadable, str(error)))
        finally:
            reminding.cancel()
            shutil.rmtree(draft, ignore_errors=True)

    async def _task_from(self, commit: Commit, draft: Path) -> Record:
        screen_code(change := Change(commit))
        own = identity(commit.code, change.added_code or change.code, change.removed_code)
        said, interface = prompts.description(change), prompts.interface_of(change)
        screen_prompt(said, interface)
        prompt, thin = prompts.prompt_from(said, interface), prompts.is_thin(said)
        self._refuse_duplicate(own, prompt)
        draft.mkdir(parents=True, exist_ok=True)
        saving.write(draft / "task.md", prompt)
        saving.write(draft / "solution.patch", commit.patch(commit.solution))
        saving.write(draft / "hidden.patch", commit.patch(commit.tests))
        day, tests = await self._validate(change, draft, thin)
        self._refuse_duplicate(own, prompt)  # its twin may have been tried at the same time
        self._write_settings(commit, draft, thin, day, tests)
        found = {doubt.name: detail for doubt, detail in doubts(change, said, prompt)}
        if own_unrun := [path for path in tests.unrun if path in commit.tests]:
            found[Doubt.unrun.name] = ", ".join(own_unrun)
        return Record(
            day=commit.day,
            subject=commit.subject,
            task=commit.name,
            prompt=identity(prompt),
            thin=thin,
            doubts=found,
            unrun=tests.unrun,
            seconds=round(tests.seconds, 1),
            to_fix=tests.to_fix,
            flaky=tests.flaky,
            change=own,
            added=marks(change.added_code),
            removed=marks(change.removed_code),
        )

    def _refuse_duplicate(self, change: str, prompt: str) -> None:
        known, said = self.records.commits.values(), identity(prompt)
        if twins := [one for one in known if one.change == change or one.prompt == said]:
            raise Rejected(Reason.duplicate, str(twins[0].task))

    async def _validate(self, change: Change, draft: Path, thin: bool) -> tuple[date | None, Tests]:
        failures = []
        for day in days_to_try(change):
            self._write_settings(change.commit, draft, thin, day)
            task = read_repo_task(draft)
            if leak := next(iter(self.leaks(task)), None):
                raise Rejected(Reason.gives_away, leak)
            try:
                return day, await validated_tests(task, change, self.sandbox)
            except Rejected as rejected:
                if rejected.reason not in OF_THE_ENVIRONMENT:
                    raise
                failures.append(rejected)
        raise max(failures, key=lambda one: OF_THE_ENVIRONMENT.index(one.reason))

    def _write_settings(
        self, commit: Commit, draft: Path, thin: bool, day: date | None, tests: Tests | None = None
    ) -> None:
        settings: dict[str, Any] = {
            "title": prompts.title_of(commit),
            "category": THIN if thin else FULL,
            "repository": Path(os.path.relpath(commit.repository, draft.resolve())).as_posix(),
            "commit": commit.parent,
            **({"dependencies_as_of": day} if day else {}),
            **self.settings,
            "test_timeout": self._timeout(tests.seconds if tests else 0),
            **({"fail_to_pass": tests.to_fix, "pass_to_pass": tests.to_keep} if tests else {}),
        }
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, width=10_000)
        saving.write(draft / "task.yaml", f"# Mined from commit {commit.hash}.\n{text}")

    def _group(self) -> None:
        tasks = list(self.tasks().values())
        groups = groups_of(tasks)
        for record in (task for task in tasks if task.task in groups):
            self.amend(record, "group", groups[str(record.task)], r"\d{4}-\d\d-\d\d-\w{8}")

    def amend(self, record: Record, key: str, value: object, ours: str) -> None:
        """Sets one line of a task.yaml, unless the user has given it a value that is not `ours`."""
        path = self.folder_of(record) / "task.yaml"
        text = path.read_text(encoding="utf-8")
        in_brackets = None if isinstance(value, list) else False
        line = yaml.safe_dump({key: value}, default_flow_style=in_brackets, width=10**6)
        if re.search(rf"(?m)^{key}:", text):
            amended = re.sub(rf"(?m)^{key}: '?({ours})'?\n", lambda _: line, text)
        else:
            amended = re.sub(r"(?m)^(?=repository:)", lambda _: line, text)
        if amended != text:
            saving.write(path, amended)
