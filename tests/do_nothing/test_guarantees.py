"""Every guarantee, in every kind of study, in every view. A new kind must be added here.

Each study is run once, with every fault at the same time: temperature 0, replies that are cut off,
calls that fail, repeats that are added later, and secrets wherever a user may leave them.
"""

import html
import json
import pkgutil
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

import benchmaker
from benchmaker import BadInput, api, studies
from benchmaker.options import UpliftOptions
from benchmaker.studies.study import study_of
from tests.mock_server import MockServer, Raw, completion
from tests.repo_tasks import write
from tests.scenario import served
from tests.tool_calls import calling, skill

SECRET, ANSWER_NOTE, HELD_OUT, KEY = (
    "hunter-secret",
    "note-of-the-key",
    "kept-back",
    "a8f3k2m9x7q1w5e4",
)
SKILL = "---\nname: tidy\ndescription: Any.\n---\n# Tidy\n\n## A\nBe RIGHT.\n\n## B\nRamble.\n"
QUESTIONS = [f"Question {n}?" for n in range(12)] + [f"Question {HELD_OUT} {n}?" for n in range(4)]
SPLITS = ["held-out" if HELD_OUT in question else "development" for question in QUESTIONS]


def script(call):
    asked = call.said[0]
    if "Question 0?" in asked:
        return Raw(400, {"error": "not this one"})
    if call.body.get("tools"):
        return calling(call, skill("tidy")) if "1" in asked else "No skill is needed."
    if re.search(r"Question [123]\?", asked) and ("Ramble" in call.system or "Ramble" in asked):
        return completion("Let me think", "length")
    return "right" if "RIGHT" in call.system else f"wrong. **API key:** {KEY}"


def lay_out(folder):
    rows = [
        f"{question},right,{split},{ANSWER_NOTE}"
        for question, split in zip(QUESTIONS, SPLITS, strict=True)
    ]
    block = {"rows": "data/cases.csv", "prompt": "{{ question }}", "files": ["data", "tidy"]}
    block["checks"] = [{"name": "exact_answer", "args": {"answer": "{{ answer }}"}}]
    queries = [
        {"query": question, "should_trigger": number % 2 == 1, "split": SPLITS[number]}
        for number, question in enumerate(QUESTIONS)
    ]
    tests = [
        {"vars": {"q": q}, "assert": [{"type": "equals", "value": "right"}]} for q in QUESTIONS
    ]
    files = {
        "benchmark.yaml": yaml.safe_dump(
            {"tasks": [block], "arms": {"bare": {}, "skill": {"skill": "tidy"}}}
        ),
        "data/cases.csv": "\n".join(["question,answer,split,note", *rows]),
        "data/input.txt": "Some input.",
        "data/.env": f"PASSWORD={SECRET}",
        "tidy/SKILL.md": SKILL,
        "tidy/references/prod.env": f"PASSWORD={SECRET}",
        "queries.json": json.dumps(queries),
        "one.yaml": yaml.safe_dump({"prompts": ["Ramble. {{ q }}"], "tests": tests}),
    }
    write(folder, files)


def begin(kind, model):
    """One repeat, with no report."""
    options = UpliftOptions(model=model, repeats=1, **typed(model))
    what = {"benchmark": "one.yaml" if kind == "scores" else "benchmark.yaml", "arm": None}
    what |= {"skills": ["tidy"], "queries": ["queries.json"]}
    if kind == "comparison":
        for version in ("v1", "v2"):
            benchmaker.run("benchmark.yaml", version, model=model, repeats=1)
    else:
        study_of(kind).measure(what, Path("run"), options)


def uplift(model, repeats):
    return api.run_and_report("benchmark.yaml", "run", model=model, repeats=repeats, **typed(model))


def scores(model, repeats):
    return api.run_and_report("one.yaml", "run", model=model, repeats=repeats, **typed(model))


def ablation(model, repeats):
    return api.ablate("benchmark.yaml", out="run", model=model, repeats=repeats, **typed(model))


def triggers(model, repeats):
    given = {"queries": "queries.json", "out": "run", "model": model, "repeats": repeats}
    return api.triggers("tidy", **given, **typed(model))


def comparison(model, repeats):
    for version in ("v1", "v2"):
        benchmaker.run("benchmark.yaml", version, model=model, repeats=repeats)
    return api.compare("v1", "v2", out="run")


def typed(model):
    return {"command": f"benchmaker run x --model '{json.dumps(model)}'"}


STUDIES = {one.__name__: one for one in (uplift, scores, ablation, triggers, comparison)}
CALLS_NO_MODEL = {"guard"}
CAVEATS = ["missing", "truncated", "copies", "extended"]
DOES_NOT_APPLY = {("triggers", "truncated"): "a reply is cut on purpose, once it has decided"}


@dataclass
class Done:
    kind: str
    summary: dict
    sent: list[str]
    views: dict[str, str]  # without those that refuse this kind of study
    site: str | None
    address: str


@pytest.fixture(scope="module", params=STUDIES)
def done(request, tmp_path_factory):
    lay_out(folder := tmp_path_factory.mktemp(request.param))
    with MockServer(script) as server, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        model = served(server, temperature=0)
        begin(request.param, model)
        report = STUDIES[request.param](model, 2)
        views = {"terminal": "\n".join(report.lines), "page": report.page.read_text()}
        site = None
        try:
            gate = benchmaker.gate("run")
            views["gate"] = "\n".join(gate.lines) if not gate else "It passed."
        except BadInput as error:
            assert "no verdict to gate on" in str(error)
        try:
            (published,) = benchmaker.publish("run", to="site").published
            views["published page"] = (published / "report.html").read_text()
            views["pull request"] = (published / "summary.md").read_text()
            views["index"] = Path("site/index.html").read_text()
            site = "\n".join(f.read_text() for f in Path("site").rglob("*") if f.is_file())
        except BadInput as error:
            assert "which a site does not list" in str(error)
        sent = [json.dumps(call.body) for call in server.calls]
        summary = json.loads(Path("run/summary.json").read_text())
        return Done(request.param, summary, sent, views, site, server.address)


def letters(text):
    return re.sub(r"[\W_]", "", html.unescape(re.sub(r"</?code>", "", text)))


def test_every_kind_of_study_is_in_the_table():
    modules = (f"{studies.__name__}.{one.name}" for one in pkgutil.iter_modules(studies.__path__))
    found = [getattr(pkgutil.resolve_name(name), "STUDY", None) for name in modules]
    assert {study.kind for study in found if study} == STUDIES.keys() | CALLS_NO_MODEL


@pytest.mark.parametrize("kind", CAVEATS)
def test_what_could_change_a_verdict_is_in_every_view(done, kind):
    caveats = dict(
        reversed([*zip(done.summary["caveat_kinds"], done.summary["caveats"], strict=True)])
    )
    assert (kind in caveats) == ((done.kind, kind) not in DOES_NOT_APPLY)
    # Only the run's own views may quote a provider's error.
    said = letters(caveats.get(kind, "").partition(" The commonest error")[0])
    assert [name for name, view in done.views.items() if said not in letters(view)] == []


def test_no_subject_sees_a_secret_or_the_answers(done):
    assert len(done.sent) > len(QUESTIONS)
    assert not [body for body in done.sent if SECRET in body or ANSWER_NOTE in body]


def test_an_arms_files_reach_that_arm_alone(done):
    asked = [message for body in done.sent for message in json.loads(body)["messages"]]
    assert not [one for one in asked if one["role"] == "user" and "RIGHT" in str(one["content"])]


def test_nothing_private_is_published(done):
    assert (done.site is None) == (done.kind in ("scores", "comparison"))
    private = [HELD_OUT, KEY, SECRET, ANSWER_NOTE, done.address]
    assert [text for text in private if text in (done.site or "")] == []
