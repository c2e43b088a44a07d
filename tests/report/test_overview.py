import re

import numpy as np
import pandas as pd
import pytest

import benchmaker
from benchmaker import api, report
from benchmaker.errors import BadInput
from tests.scenario import served, write_benchmark


def saved(folder, skill, bare=lambda task: task % 2, tasks=20, repeats=8, **more):
    trials = pd.DataFrame(
        {"task": f"t{task}", "arm": arm, "score": float(score(task)), "total_tokens": tokens}
        | {"cost_usd": tokens / 1e5}
        | (more if arm == "skill" else {})
        for arm, score, tokens in (("bare", bare, 100), ("skill", skill, 130))
        for task in range(tasks)
        for _ in range(repeats)
    )
    report.save(benchmaker.uplift(trials), folder)
    (folder / "report.html").touch()


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    runs, random = tmp_path_factory.mktemp("runs"), np.random.default_rng(0)
    saved(runs / "good <b>&{x}", lambda task: 1)
    saved(runs / "harmful", lambda task: 0)
    saved(runs / "idle", lambda task: task % 2)
    saved(runs / "silent", lambda task: task % 2, activated=False)
    saved(runs / "patchy", lambda task: task != 1)
    saved(runs / "easy", lambda task: 1, lambda task: 1)
    saved(runs / "small", lambda task: random.random() < 0.6, tasks=4, repeats=2)
    return api.overview(runs / "*", runs, failed={"broken": "No such `skill`."})


def test_each_skill_gets_advice_and_what_is_open_is_never_dropped(library):
    table = library.table.set_index("benchmark")
    assert table.decision.to_dict() == {
        "good <b>&{x}": "keep",
        "harmful": "drop",
        "idle": "drop",
        "silent": "fix",
        "patchy": "fix",
        "easy": "not needed",
        **dict.fromkeys(["small", "broken"], "undecided"),
    }
    assert "hurts on 1 task" in table.reason["patchy"]
    line = next(line for line in library.lines if line.startswith("good"))
    assert line.split()[2:6] == ["helps", "+50.0", "+30", "1.30×"]


def test_the_page_sorts_and_names_stay_text(library, browser):
    page = browser.new_page()
    page.goto(library.page.as_uri())
    for _ in range(2):
        page.click("th button:text('Uplift')")
    assert page.inner_text("tbody tr td") == "good <b>&{x}"
    page.click("tbody a")
    assert page.url.endswith("/report.html")
    page.close()


def test_a_phone_shows_the_uplift_and_the_reason(library, browser):
    with browser.new_page(viewport={"width": 375, "height": 667}) as page:
        page.goto(library.page.as_uri())
        for text in ("−50.0", "It makes results worse."):
            box = page.get_by_text(text).first.bounding_box()
            assert box["x"] + box["width"] <= 375


def test_it_replaces_only_its_own_page(library, tmp_path):
    runs = library.page.parent
    assert len(api.overview(runs / "*", runs).table) == 7
    (tmp_path / "overview.html").write_text("mine")
    with pytest.raises(BadInput, match="not written by Benchmaker"):
        api.overview(runs / "idle", tmp_path)


def test_a_better_model_is_no_reason_to_keep_a_skill(tmp_path):
    trials = pd.DataFrame(
        {"model": model, "task": task, "arm": arm, "score": float(model == "large")}
        for model in ("small", "large")
        for arm in ("bare", "skill")
        for task in "abcdefghijkl"
    )
    report.save(benchmaker.uplift(trials, "small/bare"), tmp_path / "run")
    table = api.overview(tmp_path / "run", tmp_path).table
    assert "helps" in set(table.verdict)
    assert set(table.decision) == {"undecided"}


def test_a_dear_skill_is_not_plainly_kept_and_an_easy_one_is_not_needed(tmp_path):
    saved(tmp_path / "dear", lambda task: 1, cost_usd=1.261)
    saved(tmp_path / "easy", lambda task: 1, lambda task: 1, cost_usd=0.014)
    table = api.overview(tmp_path / "*", tmp_path).table.set_index("benchmark")
    assert table.decision.to_dict() == {"easy": "not needed", "dear": "keep at a price"}
    assert "at 1,261 times the cost: $2.52 for each extra success" in table.reason["dear"]
    assert re.search(r"for these tasks: .* \d.\d points at most, at 14 times", table.reason["easy"])


def test_a_new_model_makes_a_grid_and_running_a_few_keeps_the_rest(
    tmp_path, server, browser, monkeypatch
):
    paths = [write_benchmark(tmp_path / name, server, 6).parent for name in "abc"]
    (readme := tmp_path / "README.md").write_text("About them.")
    assert api.run_and_report([readme, *paths], tmp_path / "runs")
    server.script = lambda _: "right"
    monkeypatch.setattr("benchmaker.report.shared_kernel._MOST_KERNELS", 1)  # each is slow to start
    report = api.run_and_report(paths[:2], tmp_path / "runs", model=served(server, "new"))
    assert [re.split("  +", line) for line in report.lines[1:5]] == [
        ["benchmark", "openai/mock", "openai/new"],
        ["a", "keep +100.0", "not needed +0.0"],
        ["b", "keep +100.0", "not needed +0.0"],
        ["c", "keep +100.0", "–"],
    ]
    page = browser.new_page()
    page.goto((tmp_path / "runs/overview.html").as_uri())
    assert page.locator(".bm-grid td .bm-tag").count() == 5
    page.close()
