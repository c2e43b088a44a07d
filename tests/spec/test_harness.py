import pytest

from benchmaker.errors import BadInput
from benchmaker.spec.identity import identity
from benchmaker.spec.repo import Environment, Workspace, is_instruction
from benchmaker.spec.tree import Tree
from tests.spec.test_arms import arm, commit, write

HARNESS = {
    "AGENTS.md": "Run the tests.",
    "GEMINI.md": "Be brief.",
    "web/CLAUDE.md": "Use pnpm.",
    ".claude/skills/fix/SKILL.md": "Fix it.",
    ".cursor/rules/style.mdc": "Tabs.",
    ".github/copilot-instructions.md": "Spaces.",
    ".github/instructions/python.instructions.md": "Types.",
}
OTHERS = {
    "app.py": "",
    "docs/agents.md": "A page about today's code.",
    ".github/workflows/ci.yml": "",
    ".claude/worktrees/next/app.py": "fixed = True",
    ".claude/settings.local.json": "{}",
    ".claude/skills/fix/evals/evals.json": "[]",
    "bench/benchmark.yaml": "",
    "bench/tasks/one/repo/AGENTS.md": "Another project's.",
    "node_modules/left-pad/AGENTS.md": "A package's.",
}


def texts(found):
    return {path: file.content.decode() for path, file in found.files.files.items()}


@pytest.mark.parametrize("in_git", [True, False])
def test_a_harness_is_the_instruction_files_where_they_lie(tmp_path, in_git):
    (commit if in_git else write)(
        tmp_path / "repo", {".gitignore": "node_modules", **HARNESS, **OTHERS}
    )
    (tmp_path / "repo/CLAUDE.md").symlink_to("AGENTS.md")
    assert texts(arm(tmp_path, harness="repo")) == {**HARNESS, "CLAUDE.md": "Run the tests."}
    assert all(map(is_instruction, HARNESS))
    assert not is_instruction(".github/workflows/ci.yml")


def test_ref_takes_the_harness_as_it_was(tmp_path):
    commit(tmp_path / "repo", {**HARNESS, ".claude/skills/x/run.sh": ""})
    (tmp_path / "repo/.agents").symlink_to(".claude/skills/x")
    commit(tmp_path / "repo", {})
    write(tmp_path / "repo", {"AGENTS.md": "New.", "lib/AGENTS.md": "Newer."})
    linked = {".claude/skills/x/run.sh": "", ".agents/run.sh": ""}
    assert texts(arm(tmp_path, harness="repo", ref="HEAD")) == HARNESS | linked
    assert texts(arm(tmp_path, harness="repo/web", ref="HEAD")) == {"CLAUDE.md": "Use pnpm."}


def test_files_are_laid_over_the_harness_in_order(tmp_path):
    write(tmp_path, {"repo/AGENTS.md": "1", "a/AGENTS.md": "2", "a/x": "3", "x": "4"})
    assert texts(arm(tmp_path, harness="repo", files=["a", "x"])) == {"AGENTS.md": "2", "x": "4"}
    assert arm(tmp_path, files="a").identity == arm(tmp_path, files=["a"]).identity


@pytest.mark.parametrize(("entry", "error"), [("repo", "has no AGENTS.md"), ("x", "is no folder")])
def test_a_missing_harness_is_refused(tmp_path, entry, error):
    write(tmp_path, {"repo/app.py": ""})
    with pytest.raises(BadInput, match=error):
        arm(tmp_path, harness=entry)


def test_trials_in_an_image_that_lost_fewer_instructions_are_not_reused():
    for base_commit, is_the_same in (("abc", False), (None, True)):
        image = Environment(image="x", base_commit=base_commit)
        today = Workspace(Tree(), environment=image).identity
        assert (today == identity(image.identity, None)) == is_the_same
