"""Query files and folders of skills, as people keep them."""

import json

import pytest

from benchmaker.errors import BadInput
from benchmaker.triggering.queries import read_queries
from benchmaker.triggering.running import description_of, read_versions
from tests.repo_tasks import write

FLAT = [{"query": "Sum it", "should_trigger": True}, {"query": "Hi", "should_trigger": False}]
ALIKE = {
    "flat.json": "\ufeff" + json.dumps(FLAT),
    "wrapped.json": json.dumps({"skill_name": "sheet", "queries": FLAT}),
    "grouped.json": json.dumps(
        [{"skill": "sheet", "queries": FLAT}, {"skill": "x", "queries": FLAT}]
    ),
    "lines.jsonl": "\n".join(map(json.dumps, FLAT)),
    "lists.yaml": "should_trigger: [Sum it]\nshould-not-trigger: [Hi]",
    "items.yaml": "- {prompt: Sum it, should_trigger: yes}\n- {prompt: Hi, should_trigger: No}",
    "excel.csv": "My queries;\r\nQuery;Should trigger\r\nSum it;TRUE\r\n;\r\nHi ;FALSE\r\n",
    "named.csv": "query,skill\nSum it,sheet\nHi,\nSum it,sheet\n",
}


def labels(folder, files, skills):
    write(folder, files)
    return read_queries([folder / name for name in files], skills).labels


@pytest.mark.parametrize("name", ALIKE)
def test_every_form_gives_the_same_labels(tmp_path, name):
    expected = {"Sum it": {"sheet": True}, "Hi": {"sheet": False}}
    assert labels(tmp_path, {name: ALIKE[name]}, ["sheet"]) == expected


def test_a_query_that_one_skill_should_leave_alone_may_be_anothers(tmp_path):
    files = {"sheet/evals/triggers.json": json.dumps(FLAT), "more.csv": "query,skill\nBye,none"}
    assert labels(tmp_path, files, ["greet", "sheet"]) == {
        "Sum it": {"greet": False, "sheet": True},
        "Hi": {"sheet": False},
        "Bye": {"greet": False, "sheet": False},
    }


def test_a_folders_files_are_about_the_skills_that_they_are_named_for(tmp_path):
    other = json.dumps([{"query": "Draw", "should_trigger": True}])
    write(tmp_path, {"sheet.json": json.dumps(FLAT), "chart.json": other})
    found = read_queries([tmp_path], ["sheet"])
    assert list(found.labels) == ["Sum it", "Hi"]
    assert found.notes == ["Left out 1 label for skills that are not offered: chart."]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("query,should_trigger\nHi,maybe", "row 2: should_trigger: should be true or false"),
        ("query,should_trigger,skill\nHi,,a", "should be true or false"),
        ("query,should_trigger,expected_skill\nHi,false,a", "say which is meant"),
        ("query,note\nHi,a", "neither `should_trigger` nor `skill`"),
        ("query,should_trigger\nHi,true", "does not say which of the skills"),
        ("query,should_trigger,skill\nHi,true,a\nHi,false,a", "row 3: is also listed"),
        ("query,skill\nHi,sheets", "such as `sheets`.*sheet"),
    ],
)
def test_an_unclear_label_is_refused(tmp_path, text, words):
    with pytest.raises(BadInput, match=words):
        labels(tmp_path, {"q.csv": text}, ["a", "sheet"])


def main(name, description, body="Do it."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def test_skills_of_one_name_are_versions_and_the_rest_are_in_each(tmp_path):
    files = {"all/z/SKILL.md": main("z", "Old"), "all/deep/a/SKILL.md": main("a", "Same")}
    write(tmp_path, files | {"new.md": main("z", "New"), "README.md": "Hello"})
    arms = read_versions([tmp_path / name for name in ("all", "new.md", "README.md")])
    found = {arm.name: list(map(description_of, arm.skills)) for arm in arms}
    assert found == {"v1": ["Same", "Old"], "v2": ["Same", "New"]}


def test_only_the_front_matter_is_part_of_what_is_measured(tmp_path):
    write(tmp_path, {"one/SKILL.md": main("a", "Same"), "two/SKILL.md": main("a", "Same", "Else")})
    one, two = read_versions([tmp_path / "one", tmp_path / "two"])
    assert one.identity == two.identity
