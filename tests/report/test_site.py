from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import mistune
import nbformat
import pytest
from bs4 import BeautifulSoup

from benchmaker import BadInput, table
from benchmaker.resources import NOTEBOOKS
from benchmaker.site import entries, pages, publishing
from tests.inline import benchmaker
from tests.report import worlds


def publish(*arguments):
    done = benchmaker("publish", *arguments)
    assert done.exit_code == 0, done.output
    return done.output


def everything_in(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


def entry(trials):
    with TemporaryDirectory() as folder:
        return entries.entry_of(entries.Saved(worlds.saved(trials, Path(folder))), "routing")


def badge_of(trials):
    return ElementTree.fromstring(pages.badge(entry(trials))).find("{*}title").text


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Two versions of a skill. Every secret in them starts with `KEY-` or lies in /home/someone."""
    root = tmp_path_factory.mktemp("publish")
    first = worlds.everything().assign(error="expected KEY-error", target="KEY-column")
    first["answer"] += " I read /home/someone/notes.txt"
    second = worlds.win().replace({"arm": {"bare": "/home/someone/models/base"}})
    second = worlds.named(second, started="2026-03-01T09:00:00Z", identity="other")
    table.describe(second, conditions={"openai/small": {"skill": {"skill_identity": "c" * 32}}})
    worlds.saved(first, root / "first")
    worlds.saved(second, root / "second", baseline="/home/someone/models/base")
    own = nbformat.read(NOTEBOOKS / "uplift.ipynb", 4)
    own.cells.append(nbformat.v4.new_code_cell("print('My own cell:', trials.head(2).to_csv())"))
    nbformat.write(own, root / "own.ipynb")
    publish(root / "second", "--to", root / "site")
    publish(root / "first", "--to", root / "site", "--notebook", root / "own.ipynb")
    return root


def test_no_key_and_no_local_path_is_published(published):
    text = everything_in(published / "site")
    assert "I read &lt;path&gt;/notes.txt" in text
    assert "Gap: English." in text
    assert "My own cell:" in text
    assert "shows a right answer, which gives the answer key away" in text
    for secret in ("KEY-", "/home/", "My runs", str(published)):
        assert secret not in text


def test_the_history_leads_to_each_version(published, browser):
    with browser.new_page() as page:
        page.goto((published / "site" / "index.html").as_uri())
        page.click("text=History of 2 runs")
        rows = page.locator("tbody tr").all_inner_texts()
        assert "2026-03-01" in rows[0]
        assert "Version 2" in rows[0]
        assert "2026-02-01" in rows[-1]
        assert "tasks or graders changed" in page.inner_text("main")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        page.locator("tbody a").last.click()
        page.click("text=there is a newer one")
        assert "there is a newer" not in page.inner_text("main")
        page.click("text=History of 2 runs")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        ends = "all => all.map(each => each.getBoundingClientRect().right)"
        assert max(page.locator("tbody .bm-tag").evaluate_all(ends)) <= 360
    assert "helps +49.2 points" in (published / "site/ticket-routing/badge.svg").read_text()


def test_publishing_again_without_transcripts_takes_them_down(published, tmp_path):
    copytree(published / "site", tmp_path, dirs_exist_ok=True)
    said = publish(published / "first", "--to", tmp_path, "--no-transcripts")
    assert "shows no prompts or answers" in said
    assert len(list(tmp_path.glob("*/*/report.html"))) == 2
    assert "I read" not in everything_in(tmp_path)
    assert "No transcripts were published" in everything_in(tmp_path)


def test_someone_elses_index_is_left_alone(published, tmp_path):
    (tmp_path / "index.html").write_text("<h1>My blog</h1>")
    with pytest.raises(BadInput, match=r"index\.html"):
        publishing.publish(published / "first", tmp_path, transcripts=True)
    assert everything_in(tmp_path) == "<h1>My blog</h1>"


def test_names_stay_text_in_markdown():
    name = "a|b *c* <img> [d](e) `f` $g$ @all"
    text = pages.markdown(entry(worlds.win(model=name)))
    page = BeautifulSoup(mistune.html(text), "html.parser")
    assert page.td.text.replace("\u200b", "") == name
    assert not page(["img", "a", "em", "code"])
    assert "@all" not in text


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: worlds.win().assign(simulated=True), "uplift: simulated"),
        (lambda: worlds.with_holes(worlds.win()), "uplift: withheld"),
    ],
)
def test_a_badge_claims_no_more_than_the_verdicts(make, message):
    assert badge_of(make()) == message


def test_a_badge_counts_several_verdicts_in_words():
    assert badge_of(worlds.five_models()).endswith(
        "on other tasks like them: helps in 2 of 5 comparisons, hurts in 1, not settled in 1, "
        "too easy to tell in 1"
    )


def test_the_badge_and_the_summary_answer_both_questions():
    trials = worlds.world({"bare": 0, "skill": 1}, tasks=3)
    these, others = badge_of(trials).split("; ")
    assert these.startswith("on these tasks: helps +100.0 points [+")
    assert others == "on other tasks like them: not settled"

    page = BeautifulSoup(mistune.html(pages.markdown(entry(trials))), "html.parser")
    first, _, second = page.li.contents
    assert first.startswith("On these tasks, skill helps")
    assert second.strip().startswith("On other tasks like them, it is not settled")
    assert [each.text for each in page.table("strong")] == ["helps", "not settled"]
    assert "extra success" in page("td")[-1].text
