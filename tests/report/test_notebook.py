import json

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from benchmaker import BadInput
from benchmaker.report.render import render
from benchmaker.resources import NOTEBOOKS
from tests import inline
from tests.report import warm, worlds


def papermill(name, folder, **parameters):
    return render(inline.papermill(NOTEBOOKS / name, folder / name, **parameters))


def test_by_default_it_is_a_dry_run_of_the_demo(tmp_path):
    assert "(simulated)" in papermill("uplift.ipynb", tmp_path, out=tmp_path / "run")
    assert json.loads((tmp_path / "run/summary.json").read_text())["simulated"]
    assert "(simulated)" in (tmp_path / "run/report.html").read_text()


def test_a_message_in_a_notebook_names_parameters_and_leaves_commands_alone():
    error = BadInput("--dry-run: add `--budget 5`, or run `benchmaker run a --fresh`; try --tags.")
    assert error._render_traceback_() == [
        "`dry_run`: add `budget=5`, or run `benchmaker run a --fresh`; try --tags."
    ]


def test_exploring_compares_with_an_earlier_run(tmp_path):
    earlier = worlds.saved(worlds.world({"bare": 0.4, "skill": 0.3}), tmp_path / "earlier")
    later = worlds.saved(worlds.win(), tmp_path / "later")
    shown = warm.shown(NOTEBOOKS / "explore.ipynb", source=str(later), earlier=str(earlier))
    assert " is better than the earlier run" in shown


@pytest.mark.parametrize("name", ["uplift.ipynb", "explore.ipynb"])
def test_shipped_notebooks_hold_no_output(name):
    assert not any(cell.get("outputs") for cell in nbformat.read(NOTEBOOKS / name, 4).cells)


def test_a_users_own_cells_are_rendered_without_their_code():
    outputs = [
        new_output("stream", name="stdout", text="printed <b>"),
        new_output("display_data", {"image/png": "AAAA", "text/plain": "a figure"}),
        new_output("display_data", {"text/markdown": "**bold**"}),
    ]
    cells = [
        new_markdown_cell("hidden prose", metadata={"tags": ["setup"]}),
        new_markdown_cell("## My section"),
        new_code_cell("secret_code()", outputs=outputs),
    ]
    page = render(new_notebook(cells=cells))
    for shown in ("printed &lt;b&gt;", "png;base64,AAAA", "<strong>bold", 'href="#My-section">My'):
        assert shown in page
    assert "hidden prose" not in page
    assert "secret_code" not in page


def test_pictures_go_inside_the_page(tmp_path):
    (tmp_path / "my logo.png").write_bytes(b"\0\0\0")
    (tmp_path / "keys.txt").write_text("secret")
    source = (
        '![a](attachment:image.png) ![b](my%20logo.png) <img src="my logo.png" width=9> '
        "![c](https://example.org/c.png) ![d](/home/me/gone.png) ![e](keys.txt) ![f](attachment:f)"
    )
    quoted = new_output("display_data", {"text/markdown": f"![g](<{tmp_path}/my logo.png>)"})
    cells = [
        new_markdown_cell(source, attachments={"image.png": {"image/png": "BBBB"}}),
        new_code_cell(outputs=[quoted]),
    ]
    page = BeautifulSoup(render(new_notebook(cells=cells), tmp_path), "html.parser").main
    assert [img["src"][-15:] for img in page("img")] == [
        "png;base64,BBBB",
        *["png;base64,AAAA"] * 2,
    ]
    assert page.a["href"] == "https://example.org/c.png"
    assert page.text.count("is missing") == 4
    assert "/home/me" not in str(page)


def test_maths_is_typeset_and_prices_are_not():
    cells = [new_markdown_cell(text) for text in (r"$$\frac{a}{b}$$ $x^2$", "$5 or $6", "$x^$")]
    page = BeautifulSoup(render(new_notebook(cells=cells)), "html.parser").main
    assert [formula["display"] for formula in page("math")] == ["block", "inline"]
    assert page.mfrac and page.msup and "$5 or $6" in page.text
    assert page.code.text == "x^"


def test_a_folded_heading_holds_all_up_to_the_next():
    cells = [
        new_markdown_cell("## One\n\nfirst", metadata={"tags": ["folded"]}),
        new_markdown_cell("### Part\n\nsecond"),
        new_markdown_cell("## Two\n\nthird"),
    ]
    fold = BeautifulSoup(render(new_notebook(cells=cells)), "html.parser").details
    assert fold.summary.h2["id"] == "One"
    assert [paragraph.text for paragraph in fold("p")] == ["first", "second"]


def test_an_edited_notebook_writes_no_page_where_its_file_is_unknown(tmp_path, monkeypatch):
    """In JupyterLab it is known; see test_lab.py."""
    monkeypatch.chdir(tmp_path)
    copy = nbformat.read(NOTEBOOKS / "uplift.ipynb", 4)
    rows = worlds.win(tasks=3)[["task", "arm", "score"]].to_dict("list")
    copy.cells[2].source += f"\nimport pandas\nsources = pandas.DataFrame({rows})"
    copy.cells.insert(5, new_code_cell("trials['score'] /= 2"))
    assert "No page was written" in str(inline.papermill(copy, None))
    assert not list(tmp_path.rglob("report.html"))
