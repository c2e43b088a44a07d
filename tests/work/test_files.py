"""Documents and images: for checks, chat models and the judge, and in `show` and the report."""

import asyncio
import io
import json

import docx
import pptx
import pytest
from matplotlib.figure import Figure
from openpyxl import Workbook
from PIL import Image

import benchmaker
from benchmaker.errors import BadInput
from benchmaker.grading.grader import Context, GraderFault
from benchmaker.grading.judges import Judge, compare_work
from benchmaker.report.privacy import public
from benchmaker.report.transcripts import answers
from benchmaker.runner import made_files
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.documents import text_in
from benchmaker.spec.sources import read_source
from benchmaker.spec.tree import File
from benchmaker.table.work import files_in
from benchmaker.workspace.files import pack
from tests.repo_tasks import calc_task
from tests.scenario import auto_task, served, write_benchmark
from tests.work.agents import benchmark_with
from tests.work.support import answer, check, task_with, try_checks


def saved(thing, *arguments):
    thing.save(file := io.BytesIO(), *arguments)
    return file.getvalue()


def workbook():
    book = Workbook()
    book.active.append(["<b>Rent</b>", 12, "=SUM(B1:B1)"])
    return saved(book)


PNG = saved(Image.new("RGB", (30, 20), "red"), "PNG")


def test_the_text_of_each_kind_of_document():
    assert text_in(".xlsx", workbook()).endswith("B1: 12\nC1: =SUM(B1:B1)")
    document = docx.Document()
    document.add_paragraph("Syn").add_run("ergy").bold = True
    document.add_table(1, 2).cell(0, 1).text = "cell"
    document.sections[0].footer.paragraphs[0].text = "foot"
    assert text_in(".docx", saved(document)) == "Synergy\n | cell\nfoot"
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[0])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Plan", "Smile"
    assert text_in(".pptx", saved(deck)) == "# Slide 1\nPlan\nNotes: Smile"
    (figure := Figure()).text(0, 0, "Invoice")
    figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert text_in(".pdf", pdf.getvalue()) == "Invoice"
    assert text_in(".xlsx", saved(Workbook())) == ""
    assert {text_in(kind, b"a,b") for kind in (".xlsx", ".docx", ".pptx", ".pdf")} == {None}


def judged(folder, statement, given, **verdict):
    asked = []

    async def ask(step, request, read):
        asked.append(request)
        return read(json.dumps({"reason": "Seen.", "holds": True, "winner": "A", **verdict}))

    task = task_with(folder, statements=[statement])
    if isinstance(given, list):
        return asyncio.run(compare_work(ask, "step", task, None, *given)), asked
    return asyncio.run(Judge(task).grade(given, Context(Sandboxing(), ask=ask))), asked


def test_the_judge_sees_formulas_images_and_calls_but_not_the_arm(tmp_path):
    calls = [("Skill", {"skill": "secret-arm"}), ("Bash", {"command": "make sheet"})]
    work = answer("", {"a.xlsx": workbook(), "b.png": PNG}, calls)
    for given in (work, [answer(), work]):
        _, (request,) = judged(tmp_path, "C1 sums.", given)
        text = request.messages[0].content
        assert "C1: =SUM(B1:B1)" in text and "make sheet" in text and "secret-arm" not in text
        assert [image.media_type for image in request.images] == ["image/png"]


def test_what_the_judge_cannot_see_is_unscored_and_what_is_missing_fails(tmp_path):
    work = answer(files={"a.wav": b"\0\1", "b.xlsx": "not a workbook"})
    with pytest.raises(GraderFault, match=r"cannot be shown.*a\.wav"):
        judged(tmp_path, "It is in tune.", work, cannot_tell=True)
    with pytest.raises(GraderFault, match=r"cannot be shown a\.wav"):
        judged(tmp_path, {"text": "It is in tune.", "file": "a.wav"}, work)
    for name in ("b.xlsx", "c.txt"):
        grade, asked = judged(
            tmp_path, {"text": "No errors.", "file": name, "critical": True}, work
        )
        assert (grade.score, grade.critical_failure, asked) == (0, True, [])


@pytest.mark.parametrize(("provider", "kind"), [("openai", "image_url"), ("anthropic", "image")])
def test_a_chat_model_gets_images_as_images_and_documents_as_text(tmp_path, server, provider, kind):
    (tmp_path / "a.png").write_bytes(PNG)
    (tmp_path / "b.xlsx").write_bytes(workbook())
    url = server.url if provider == "openai" else server.address
    models = [served(server, id=f"{provider}/mock", base_url=url)]
    tasks = [auto_task(1, files=["a.png", "b.xlsx"])]
    benchmaker.run(write_benchmark(tmp_path, server, tasks, models=models), tmp_path / "run")
    image, text = server.calls[0].said[0]
    assert image["type"] == kind and "iVBOR" in str(image) and "=SUM(B1:B1)" in text["text"]


def test_files_are_rescored_shown_written_out_and_never_published(tmp_path):
    (tmp_path / "a.png").write_bytes(PNG + b"hidden-tail")
    (tmp_path / "b.xlsx").write_bytes(workbook())
    (tmp_path / "checks.py").write_text("def made(answer): return 'x' in answer.changed")
    script = "mkdir out; cp a.png b.xlsx out; ln -s /etc/passwd link; touch '<i>'"
    graders = {"files": ["a.png", "b.xlsx"], "checks": [check("python", function="checks.py:made")]}
    path, run = benchmark_with(tmp_path, script, graders), tmp_path / "run"
    assert list(benchmaker.run(path, run).score) == [0, 0]
    (tmp_path / "checks.py").write_text("def made(answer): return 'out/a.png' in answer.changed")
    benchmaker.run(path, run)
    shown = benchmaker.show(run, "t0", tmp_path / "files")
    assert (list(shown.trials.score), list(shown.trials.attempts)) == ([1, 1], [1, 1])
    assert "pass made" in repr(shown) and "file link (link)" in repr(shown)
    assert {file.name for file in shown.files} == {"a.png", "b.xlsx", "<i>"}
    shown.files[0].write_text("mine")
    with pytest.raises(BadInput, match="something else is there"):
        benchmaker.show(run, "t0", tmp_path / "files")

    trials = benchmaker.load(run)
    page = answers(benchmaker.uplift(trials)).html
    assert '<img src="data:image/png' in page and "&lt;b&gt;Rent" in page and "<i>" not in page
    published = public(trials)
    assert "Rent" not in published.to_csv() and "base64" not in published.to_csv()


def test_checks_beside_a_repos_tests_pass_its_self_test(tmp_path):
    checks = [check("command", run="python -m compileall -q ."), check("tool_used", tool="Bash")]
    checks += [check("file_exists", path="*.py"), check("word_count", max=50)]

    folder = calc_task(tmp_path).path
    (folder / "task.yaml").write_text(json.dumps({"checks": checks}))
    (task,) = read_source(folder)
    assert (len(task.checks), try_checks(task).findings) == (4, [])


def test_a_file_past_the_last_preview_says_so(monkeypatch):
    monkeypatch.setattr(made_files, "MAX_PREVIEWS", 1)
    made = pack({"a.png": File(PNG), "b.xlsx": File(workbook())})
    first, second = files_in(made_files.listings([(1, made)])[1])
    assert first["image"] and "too many files to preview" in second["line"]
