"""One call's workspace, for a task that lives in an image."""

from collections.abc import Iterable
from dataclasses import replace

from benchmaker.sandbox import Finished, Job
from benchmaker.sandbox.process import CANNOT_START, in_thread
from benchmaker.sandbox.task_container import OURS, TaskContainer, lines
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.repo import INSTRUCTION_FOLDERS, INSTRUCTIONS, Environment
from benchmaker.spec.tree import Tree, read_tree
from benchmaker.subjects.base import Fault, Request
from benchmaker.subjects.keys import scrub
from benchmaker.workspace import image_changes
from benchmaker.workspace.folder import within_limit
from benchmaker.workspace.image_changes import pack, unpack

# A git repository inside a task's image, of which a patch is the answer.

_NO_ANSWER = ("__pycache__/", "*.pyc", ".pytest_cache/", "*.egg-info/", "node_modules/", ".venv/")
_LARGEST_NEW_FILE = "10240k"

# Official images keep what their installation changed in one commit of this name, on top.
_AT_BASE = """cd "$1"
git config --global --add safe.directory "$1"
if ! git merge-base --is-ancestor "$2" HEAD || git log --format=%s "$2..HEAD" | grep -qvx SWE-bench
then git reset -q --hard "$2"; fi"""

# Only what the one commit reaches is copied, so no later object is left to be dug up. A second
# copy is kept for the diff, as the agent may do what it likes with its own.
_ONE_COMMIT = f"""cd "$1"
export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
git config --global user.name agent; git config --global user.email agent@example.invalid
git add --all
commit=$(git commit-tree -m Start "$(git write-tree)")
ours={OURS}/start/.git
git init -q --template= {OURS}/start; mkdir "$ours/info"
echo "$commit" | git pack-objects -q --revs --stdout | git --git-dir="$ours" index-pack --stdin
git --git-dir="$ours" update-ref HEAD "$commit"
cp -p .git/index "$ours/index"
{{ cat .git/info/exclude 2>/dev/null || true; echo; cat; }} > "$ours/info/exclude"
find . -name .git -prune -exec rm -rf {{}} +
cp -Rp "$ours" .git"""

_OURS = f'cd "$1"; shift; export GIT_DIR={OURS}/start/.git GIT_WORK_TREE="$PWD"\n'
_STAGE = f"""{_OURS}find . -name .git -prune -exec rm -rf {{}} +
find . -type f -size +{_LARGEST_NEW_FILE} | sed 's/^.//' >> "$GIT_DIR/info/exclude"
git add --all
while IFS= read -r path; do git --literal-pathspecs reset -q HEAD -- "$path"; done
"""
# The agent may have changed its user's git configuration.
_DIFF = "git diff-index --cached --patch --binary --no-renames HEAD"


async def check_out_base(box: TaskContainer) -> None:
    await box.script(_AT_BASE, box.workdir, str(box.task.base_commit))


async def apply(box: TaskContainer, changes: bytes | None) -> None:
    if patch := unpack("patch", changes):
        await box.script('cd "$1"; git apply --whitespace=nowarn -', box.workdir, stdin=patch)


async def paths_in(box: TaskContainer, patch: bytes) -> list[str]:
    if not patch:
        return []
    listed = await box.script('cd "$1"; git apply --numstat -z -', box.workdir, stdin=patch)
    rows = listed.decode(errors="surrogateescape").split("\0")
    return [row.split("\t", 2)[-1] for row in rows if row]


async def _patch_of(
    box: TaskContainer, injected: Iterable[str], secrets: list[str]
) -> tuple[bytes, str]:
    """The patch, packed and as text, with new files and without those that the arm added."""
    patch = await box.script(_STAGE + _DIFF, box.workdir, stdin=lines(injected))
    shown = scrub(patch, secrets).decode(errors="replace")
    # Predictions are JSON, which cannot carry a patch to a file that is not UTF-8 unless it is
    # encoded as a binary one.
    is_text = shown.encode() == scrub(patch, secrets)
    if secrets and (not is_text or b"\nGIT binary patch\n" in patch):
        search = _OURS + "git grep --cached -lzF -f - || true"  # encoding hides a key from `scrub`
        found = await box.script(search, box.workdir, stdin=lines(secrets))
        leaking = filter(None, found.decode(errors="surrogateescape").split("\0"))
        injected = [*injected, *leaking]
        patch = await box.script(_STAGE + _DIFF, box.workdir, stdin=lines(injected))
    if not is_text:
        as_binary = _OURS + 'echo "* -diff" > "$GIT_DIR/info/attributes"\n' + _DIFF
        patch = await box.script(as_binary, box.workdir)
    return pack("patch", scrub(patch, secrets)), shown


_SWEBENCH_PYTHON = "/opt/miniconda3/envs/testbed/bin"


class ImageWorkspace(TaskContainer):
    def __init__(self, settings: Sandboxing, task: Environment, request: Request) -> None:
        with_skills = bool(request.arm and request.arm.task_skills)
        super().__init__(settings, task, task.user, with_skills=with_skills)
        self._earlier, self._verifying = request.changes, request.verifying
        self._files = (request.arm and request.arm.files) or Tree()
        self._installed = Tree()
        self.first_on_path = [_SWEBENCH_PYTHON] if task.base_commit else []

    async def lay_out(self, job: Job) -> None:
        """For an agent with this job's files and network."""
        await self.start(job)
        if self.task.base_commit:
            await self._lay_out_repository(self.task.base_commit)
        else:
            await self.put(self._files, self.workdir)
            await image_changes.apply(self, self._earlier)

    async def _lay_out_repository(self, commit: str) -> None:
        """With the arm's instructions in place of its own, and with no history."""
        names = [word for name in sorted(INSTRUCTIONS) for word in ("-o", "-iname", name)][1:]
        names += [word for folder in INSTRUCTION_FOLDERS for word in ("-o", "-path", f"*/{folder}")]
        strip = 'shift 2; find . -name .git -prune -o \\( "$@" \\) -prune -exec rm -rf {} +'
        await self.script(f"{_AT_BASE}\n{strip}", self.workdir, commit, *names)
        await self.put(self._files, self.workdir)
        any_case = ["".join(f"[{c}{c.upper()}]" for c in name) for name in sorted(INSTRUCTIONS)]
        ignored = [*_NO_ANSWER, *any_case, *(f"**/{folder}" for folder in INSTRUCTION_FOLDERS)]
        await self.script(_ONE_COMMIT, self.workdir, stdin=lines(ignored))
        await apply(self, self._earlier)

    async def run(self, job: Job) -> Finished:
        self._installed = await in_thread(read_tree, self.home)
        await self.put(self._installed, self.inside(self.home), self.user)
        env = {"TMPDIR": self.inside(self.tmp), **job.env}
        finished = await super().run(replace(job, env=env))
        # This says nothing about the other tasks' images, so the run goes on.
        if finished.status in CANNOT_START and not self._verifying:
            raise Fault(f"it cannot start in this task's image: {finished.tail}", "rejected")
        return finished

    async def collect(self, secrets: list[str]) -> tuple[bytes, str]:
        if self.task.base_commit:
            changes, diff = await _patch_of(self, self._files.files, secrets)
        else:
            ours = self._files.under(self.workdir) | self._installed.under(self.inside(self.home))
            injected = {path.lstrip("/"): file for path, file in ours.files.items()}
            changes, diff = await image_changes.collect(self, injected, secrets)
        return changes, within_limit(diff)
