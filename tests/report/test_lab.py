import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell

import benchmaker
from benchmaker.report.lab import notebook_for
from benchmaker.resources import NOTEBOOKS
from tests.report import worlds
from tests.support import command


def test_the_users_copy_is_never_replaced(tmp_path):
    copy = notebook_for(tmp_path)
    assert "source = source or" in nbformat.read(copy, 4).cells[2].source
    copy.write_text("my work")
    assert notebook_for(tmp_path).read_text() == "my work"


@pytest.mark.parametrize("name", sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb")))
def test_any_shipped_notebook_is_copied_to_where_the_command_is_typed(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = benchmaker.lab(name).notebook
    assert copy == Path(f"{name}.ipynb")
    assert nbformat.read(copy, 4).cells == nbformat.read(NOTEBOOKS / copy, 4).cells
    nbformat.write(nbformat.v4.new_notebook(), copy)
    assert benchmaker.lab(name).notebook == benchmaker.lab(copy).notebook == copy
    assert not nbformat.read(copy, 4).cells


def test_a_run_comes_before_a_notebook_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    worlds.saved(worlds.win(tasks=3), tmp_path / "uplift")
    assert benchmaker.lab("uplift").notebook == Path("uplift/explore.ipynb")
    assert benchmaker.lab("uplift.ipynb").notebook == Path("uplift.ipynb")
    with pytest.raises(benchmaker.BadInput, match=r"The notebooks are .*tutorial"):
        benchmaker.lab("tutoral")


def address_of(server, runtime):
    while server.poll() is None:
        for path in runtime.glob("jpserver-*-open.html"):
            return path.as_uri()
        time.sleep(0.1)
    raise AssertionError("JupyterLab ended before it served anything")


def run_all(page):
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()


def click_through(page):
    explorer = page.locator(".bm-explorer")
    explorer.get_by_text("a trial against $0.002").wait_for()
    explorer.get_by_label("Category").select_option("refunds")
    explorer.get_by_text("4 of 12 cells").wait_for()
    explorer.get_by_role("option", name="<i>$1").click()
    explorer.get_by_text("Which team should take ticket 3?").wait_for()
    explorer.get_by_label("Category").select_option("(all)")
    explorer.get_by_text("12 of 12 cells").wait_for()
    assert explorer.get_by_label("Category").input_value() == "(all)"
    explorer.get_by_label("Category").select_option("outages")
    explorer.get_by_text("Since an earlier run").click()
    explorer.get_by_label("Or a path").fill("older/v1")
    page.keyboard.press("Enter")
    explorer.get_by_text("1 task collapsed").wait_for()
    explorer.get_by_role("option", name="collapsed").wait_for()


@contextmanager
def in_jupyterlab(browser, tmp_path, opened):
    # The user's own `python3` kernel is some other interpreter.
    broken = tmp_path / "data/kernels/python3"
    broken.mkdir(parents=True)
    spec = {"argv": ["false"], "display_name": "Other", "language": "python"}
    (broken / "kernel.json").write_text(json.dumps(spec))
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(tmp_path / "config"),
        "JUPYTER_DATA_DIR": str(tmp_path / "data"),
        "JUPYTER_RUNTIME_DIR": str(tmp_path / "runtime"),
        "JUPYTER_PREFER_ENV_PATH": "0",
        "IPYTHONDIR": str(tmp_path / "ipython"),
    }
    options = ["--no-browser", "--allow-root", "--port=0", "--LabApp.news_url=None"]
    options += ["--LabApp.extension_manager=readonly"]
    with subprocess.Popen(
        command("lab", opened, *options), env=environment, cwd=tmp_path
    ) as server:
        try:
            with browser.new_page(viewport={"width": 1280, "height": 3600}) as page:
                page.set_default_timeout(120_000)
                page.goto(address_of(server, tmp_path / "runtime"))
                page.get_by_text("Python 3 (Benchmaker) | Idle").wait_for()
                yield page
        finally:
            server.terminate()


def test_the_explorer_answers_clicks_in_jupyterlab(browser, tmp_path):
    trials = worlds.world({"bare": 0.2, "skill": 1.0}, tasks=12)
    trials["task"] = trials.task.replace("ticket-3", "<i>$1 or $2</i>")
    worlds.saved(trials, tmp_path / "older/v1")
    trials.loc[trials.task == "ticket-7", "score"] = 0
    run = worlds.saved(trials, tmp_path / "runs/my rün").relative_to(tmp_path)
    with in_jupyterlab(browser, tmp_path, run) as page:
        run_all(page)
        click_through(page)
        run_all(page)  # the kernel has left the notebook's folder by now
        page.get_by_text("12 of 12 cells").wait_for()
        faults = "[data-mime-type$='jupyter.stderr'], mjx-container, .bm-explorer i:text('1')"
        assert page.locator(faults).count() == 0
        page.keyboard.press("Control+s")
        page.get_by_text("Saving completed").wait_for()
    saved = (tmp_path / run / "explore.ipynb").read_text()
    assert "widget-view" not in saved and "Run All Cells to go on" in saved


def test_run_all_writes_the_page_of_a_frame_with_a_users_own_cells(browser, tmp_path):
    rows = worlds.win(tasks=3)[["task", "arm", "score"]].to_dict("list")
    mine = nbformat.read(NOTEBOOKS / "uplift.ipynb", 4)
    mine.cells[2].source += f"\nimport pandas\nsources = pandas.DataFrame({rows})"
    mine.cells[2].source += ".assign(category='all')\nname = 'Mine'"
    mine.cells.insert(5, new_code_cell("trials['score'] /= 2"))
    mine.cells.append(new_code_cell("result.trials.score.plot(title='Mine');"))
    mine.cells.append(new_code_cell("result.trials.repeat.plot();"))
    nbformat.write(mine, tmp_path / "mine.ipynb")
    with in_jupyterlab(browser, tmp_path, "mine.ipynb") as page:
        assert not page.get_by_text("concurrency = None").is_visible()
        run_all(page)
        while not (written := tmp_path / "runs/results-report/report.html").exists():
            page.wait_for_timeout(200)
            assert not page.locator("[data-mime-type$='jupyter.stderr']").count()
    report = written.read_text()
    assert "<h1>Mine" in report
    # Each plot is drawn alone, and in plain sight.
    assert report.rpartition("</details>")[2].count("data:image/png") == 2
    halved = sum(rows["score"]) / len(rows["score"]) / 2  # once, though the cell runs twice
    (row,) = json.loads(written.with_name("summary.json").read_text())["comparisons"]
    assert (row["arm_mean"] + row["baseline_mean"]) / 2 == pytest.approx(halved)
    assert f"{row['arm_mean']:.1%} against" in report
