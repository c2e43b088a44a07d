"""`init` and `check` on a whole repository."""

from pathlib import Path

import pytest

import benchmaker
from tests import inline
from tests.cli.kernels import warm_for_batches
from tests.mock_server import MockServer
from tests.scenario import write_benchmark


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b"):
        add_skill(name)
    Path("skills/README.md").write_text("Our skills.")
    Path("skills/assets").mkdir()


def add_skill(name, text="Be good."):
    Path("skills", name).mkdir(parents=True)
    Path("skills", name, "SKILL.md").write_text(text)


def test_init_sets_up_every_skill_and_later_only_the_new_ones():
    done = inline.benchmaker("init", *sorted(Path("skills").iterdir()))
    assert done.exit_code == 0 and "as no skill: skills/README.md, skills/assets" in done.output
    assert "2 of 2 benchmarks passed" in repr(benchmaker.check("benchmarks/*"))
    Path("benchmarks/a/benchmark.yaml").write_text("edited")
    add_skill("c")
    assert benchmaker.init("skills/*").files == [Path("benchmarks/c/benchmark.yaml")]
    assert Path("benchmarks/a/benchmark.yaml").read_text() == "edited"


def test_a_bad_skill_holds_up_no_other():
    add_skill("empty", "")
    add_skill("twin", "---\nname: a\n---\nBe good.")
    started = benchmaker.init(["skills/*", "gone"], out="evals")
    assert [file.parent for file in started.files] == [Path("evals/a"), Path("evals/b")]
    assert started.status == 2
    for cause in ("empty has no instructions", "same name as skills/a", "gone does not exist"):
        assert cause in started.warning
    with pytest.raises(benchmaker.BadInput, match="leave the goal out"):
        benchmaker.init("skills/*", draft="Goal", model="openai/any")


def test_check_goes_through_all_and_exits_with_the_worst():
    write_benchmark(Path("good"))
    write_benchmark(Path("leaky"), tasks=1)
    Path("leaky/skill.md").write_text("The answer is right.")
    assert inline.benchmaker("check", "leaky", "good").exit_code == 1
    done = inline.benchmaker("check", "gone", "leaky", "good")
    assert done.exit_code == 2
    assert done.output.endswith("1 of 3 benchmarks passed.\nFAIL    gone\nFAIL    leaky\n")


def test_only_a_report_whose_run_has_changed_is_written_again(tmp_path, monkeypatch):
    def written():
        assert inline.benchmaker("run", *paths).exit_code == 0
        return [Path(f"runs/{name}/report.html").stat().st_mtime_ns for name in "xy"]

    with MockServer(lambda call: "right") as server:
        for name in "xy":
            Path(name).mkdir()
        paths = [write_benchmark(tmp_path / name, server, name=name) for name in "xy"]
        first = written()
        warm_for_batches(monkeypatch)
        assert (written(), len(server.calls)) == (first, 32)
        Path("y/skill.md").write_text("Edited.")
        assert [now == then for now, then in zip(written(), first, strict=True)] == [True, False]
        Path("runs/x/report.html").unlink()
        assert written()[0] != first[0]

        # Alone, a benchmark keeps the folder that it had among the others.
        paid = len(server.calls)
        assert inline.benchmaker("run", paths[0], "--out", "runs").exit_code == 0
        benchmaker.run(paths[0], "runs")
        assert len(server.calls) == paid
