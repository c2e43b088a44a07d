import json
import threading
import time
from hashlib import pbkdf2_hmac

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmaker.grading import patterns
from benchmaker.grading.grader import GraderFault
from benchmaker.spec.checks import CHECKS, Check
from tests.grading.support import grade_text
from tests.support import ROOT

PERSON = {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}}
PAIRS = [["cat", "hat"], ["dog", "log"]]
SLOW, STUCK = "^(a|aa)+$", "a" * 80 + "!"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
TALLY = {"patternProperties": {"^n_": {"type": "integer"}}, "additionalProperties": False}

CASES = [
    ("word_count", {"min": 3, "max": 3}, "one - two — три", 1),
    ("word_count", {"max": 2}, "well-known it's 3", 0),
    ("forbidden_chars", {"chars": "e!"}, "A bold cat", 1),
    ("forbidden_chars", {"chars": ["é"]}, "cafe\u0301", 0),
    ("includes_phrases", {"phrases": ["STRASSE", "don't go"]}, "Straße: don’t\ngo", 1),
    ("includes_phrases", {"phrases": ["a", "zebra"]}, "a horse", 0),
    ("includes_any", {"patterns": ["lock", "a.omic", "x"], "min_hits": 2}, "LOCK lock", 0.5),
    ("includes_any", {"patterns": ["lock", "a.omic"]}, "atomic lock", 1),
    ("item_constraints", {"count": 4}, "Intro\n**1.** a\n2) b\n**3**. c\n3.5 is no item", 0.75),
    ("item_constraints", {"count": 1}, "1. a\n2. b\n3. c", 0),
    ("item_constraints", {"count": 2, "max_words": 1}, "1. a b\n2. c", 0.75),
    ("item_constraints", {"forbidden_letters": "e"}, "1. Egg\n2. Ham", 0.5),
    ("item_constraints", {"max_words": 1, "forbidden_letters": ["E"]}, "1. egg\n2. ham", 0.75),
    ("item_constraints", {"unique": True}, "1. Cat!\n2. cat\n3. кот\n4. пёс", 0.75),
    ("item_constraints", {"max_words": 5, "unique": True}, "no list here", 0),
    ("line_constraints", {"count": 3, "max_words": 2}, "1. a b\n\n- c d\r\n• e f", 1),
    ("acrostic", {"word": "CATS"}, "1. **c**ome\n- And\nwrong", 0.5),
    ("sorted_order", {}, '1. apple\n2. "Éclair"\n3. fig\n4. Fig', 2 / 3),
    ("sorted_order", {"direction": "desc"}, "1. b\n2. a", 1),
    ("sorted_order", {}, "1. alone", 0),
    ("numeric_answer", {"answer": 1200}, "First 7, then 1,200.", 1),
    ("numeric_answer", {"answer": "-3.5"}, "It is −3.50", 1),
    ("numeric_answer", {"answer": 12}, "pages 10-12", 1),
    ("numeric_answer", {"answer": 0.5}, "about .5", 1),
    ("numeric_answer", {"answer": 3}, "1,2,3", 1),
    ("numeric_answer", {"answer": 5}, "-$5", 0),
    ("numeric_answer", {"answer": 10**20}, str(10**20 + 1), 0),
    ("numeric_answer", {"answer": 3.14, "tolerance": 0.01}, "3.1416", 1),
    ("numeric_answer", {"answer": 11, "pattern": r"Day (\d+)"}, "Day 1 ... Day 11, of 30", 1),
    ("numeric_answer", {"answer": 11, "pattern": r"Day (\w+)"}, "Day eleven", 0),
    ("pairs_in_sentence", {"pairs": PAIRS}, "A HAT on a cat\ndog\nlog", 0.5),
    ("pairs_in_sentence", {"pairs": PAIRS, "window": "last"}, "cat hat\ndog log\n\n", 0.5),
    ("pairs_in_sentence", {"pairs": PAIRS, "max_gap": 4}, "cat in hat, dog on a log", 0.5),
    ("exact_answer", {"answer": ["yes", "ja"]}, " **Yes.**\n", 1),
    ("exact_answer", {"answer": "yes"}, "yes or no", 0),
    ("exact_answer", {"answer": "5"}, "-5", 0),
    ("exact_answer", {"answer": "Yes", "case_sensitive": True}, "yes", 0),
    ("regex_answer", {"pattern": r"^fix\(\w+\): "}, "\nfix(api): slow", 1),
    ("regex_answer", {"pattern": r"^fix"}, "FIX", 0),
    ("json_schema", {"schema": PERSON}, '```json\n{"age": 3}\n```', 1),
    ("json_schema", {"schema": PERSON}, '{"age": "3"}', 0),
    ("json_schema", {"schema": PERSON}, 'Sure! {"age": 3}', 0),
    ("json_schema", {"schema": {"type": "number"}}, "NaN", 0),
    ("json_schema", {"schema": {"format": "date"}}, '"2024-02-30"', 0),
    ("json_schema", {"schema": {"format": "date-time"}}, '"2024-02-03T10:00:00Z"', 1),
    ("json_schema", {"schema": {"format": "date-time"}}, '"noon"', 0),
    ("json_schema", {"schema": TALLY}, '{"n_a.b": 1}', 1),
    ("json_schema", {"schema": TALLY}, '{"n_a": "1"}', 0),
    ("json_schema", {"schema": TALLY}, '{"n_a": 1, "": 1}', 0),
    ("exact_answer", {"answer": "refund"}, "“*Refund*”。", 1),
    ("exact_answer", {"answer": "refund"}, r"$\boxed{\textbf{refund}}$", 1),
    ("exact_answer", {"answer": "refund"}, "<answer>\nrefund\n</answer>", 1),
    ("exact_answer", {"answer": "refund"}, "It is a refund.", 0),
    ("exact_answer", {"answer": "C"}, "**(C)**.", 1),
    ("exact_answer", {"answer": "C*"}, "C", 0),
    ("exact_answer", {"answer": "__init__"}, "`__init__`", 1),
    ("exact_answer", {"answer": "__init__"}, "init", 0),
    ("exact_answer", {"answer": "(1, 2)"}, "[1, 2]", 0),
    ("exact_answer", {"answer": "234"}, "2*3*4", 0),
    ("includes_phrases", {"phrases": "able"}, "We are unable to.", 0),
    ("includes_phrases", {"phrases": "refund"}, "It was _refunded_.", 1),
    ("includes_phrases", {"phrases": "14 days"}, "in 2.14 days, or 114 days", 0),
    ("includes_phrases", {"phrases": "Due: 7"}, "**Due**: 7.00.", 1),
    ("includes_phrases", {"phrases": "Due: 7"}, "Due: 7.05, Due: 7,000, Due: 70", 0),
    ("includes_phrases", {"phrases": ["北京", "5 km"]}, "首都是北京约5\u00a0km", 1),
    ("includes_phrases", {"phrases": ["**Note**", "```sh"]}, "**Note**\n```sh\nls\n```", 1),
    ("includes_phrases", {"phrases": "**Note**"}, "Note", 0),
    ("includes_phrases", {"phrases": "—"}, "well-known", 0),
    ("includes_any", {"patterns": ["won't (go|run)"]}, "It won’t *run*", 1),
    ("regex_answer", {"pattern": r"^Size: \d+$"}, "**Size:** 4", 1),
    ("regex_answer", {"pattern": r"^[^*]+$"}, "**Size:** 4", 0),
    ("regex_answer", {"pattern": r"^(?!.*can't)"}, "I can’t", 0),
    ("pairs_in_sentence", {"pairs": PAIRS}, "that bobcat\n**dog**s on logs", 0.5),
    ("forbidden_chars", {"chars": "e"}, "```text\nA cat\n```", 1),
    ("forbidden_chars", {"chars": "`"}, "```text\nA cat\n```", 0),
    ("forbidden_chars", {"chars": "\u200b"}, "A\u200bcat", 0),
    ("forbidden_chars", {"chars": "e"}, "...", 0),
    ("word_count", {"max": 2}, "...", 0),
    ("word_count", {"max": 2}, "```text\nA cat\n```", 1),
    ("word_count", {"min": 4, "max": 4}, "我爱北京。", 1),
    ("line_constraints", {"count": 2}, "```\na\n```\n---\nb", 1),
    ("item_constraints", {"count": 2}, "## 1. a\n## **2.** b", 1),
    ("sorted_order", {}, "1. -4\n2. 0.5\n3. **9**\n4. 1,000", 1),
    ("sorted_order", {}, "1. room 9\n2. room 10", 1),
    ("numeric_answer", {"answer": 7, "pattern": r"Sum: (\d+)"}, "**Sum:** 7", 1),
    ("numeric_answer", {"answer": 7, "pattern": r"Sum: (\d+)"}, "Sum: 7.5", 0),
    ("numeric_answer", {"answer": 7, "pattern": r"(\d+) left"}, "1{,}007 left", 0),
    ("numeric_answer", {"answer": 7, "pattern": r"(\d+)/10"}, "7/10", 1),
]
EVERY_CHECK = [Check(name=name, args=args) for name, args, _, _ in CASES]


def score(name, args, answer):
    return grade_text([Check(name=name, args=args)], answer).score


@pytest.mark.parametrize(("name", "args", "answer", "expected"), CASES)
def test_a_check_gives_its_documented_score(name, args, answer, expected):
    assert score(name, args, answer) == pytest.approx(expected)


@pytest.mark.parametrize(
    "answer", ["", " \n\t", "\u200b", "```\n```", "<think>3 cats</think>", "3 cats</think>"]
)
def test_an_empty_reply_scores_nothing_on_every_check(answer):
    assert {check.name for check in EVERY_CHECK} == {
        name
        for name, target in CHECKS.items()
        if target.startswith(("grading.text_", "grading.answer_"))
    }
    assert grade_text(EVERY_CHECK, answer).score == 0


def test_the_score_is_the_mean_and_a_critical_failure_stands_apart():
    short = Check(name="word_count", args={"max": 5})
    polite = Check(name="includes_phrases", args={"phrases": "please"}, critical=True)
    grade = grade_text([short, short, polite], "do it")
    assert (grade.score, grade.critical_failure) == (pytest.approx(2 / 3), True)


@pytest.mark.parametrize(
    ("name", "args", "answer"),
    [
        ("regex_answer", {"pattern": "^(a|aa)+$"}, "a" * 80 + "!"),
        ("json_schema", {"schema": {"pattern": "^(a|aa)+$"}}, f'"{"a" * 80}!"'),
        *(
            ("json_schema", {"schema": schema}, json.dumps(value))
            for schema, value in [
                ({"patternProperties": {SLOW: {}}}, {STUCK: 1}),
                ({"additionalProperties": False, "patternProperties": {SLOW: {}}}, {STUCK: 1}),
                ({"unevaluatedProperties": False, "patternProperties": {SLOW: {}}}, {STUCK: 1}),
                ({"propertyNames": {"pattern": SLOW}}, {STUCK: 1}),
                ({"$schema": DRAFT_7, "pattern": SLOW, "items": {"$ref": "#"}}, [STUCK]),
            ]
        ),
        ("json_schema", {"schema": {"$ref": "elsewhere.json"}}, "{}"),
    ],
)
def test_a_broken_check_is_a_fault_and_not_a_zero(name, args, answer, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.05)
    with pytest.raises(GraderFault, match=name):
        score(name, args, answer)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.text(max_size=12) | st.sampled_from(["1. ", "2) cat", "-3,000", "\n", "```"])))
def test_any_answer_scores_in_range_whatever_its_line_ends_and_margins(parts):
    answer = "".join(parts).replace("\r", "")
    scores = [result.score for result in grade_text(EVERY_CHECK, answer).results]
    assert all(0 <= one <= 1 for one in scores)
    resaved = "\n" + answer.replace("\n", "\r\n") + "\n"
    assert [result.score for result in grade_text(EVERY_CHECK, resaved).results] == scores


def test_the_outside_cases_score_as_listed():
    path = ROOT.parent / "shared/cases/answers.yaml"
    if not path.exists():
        pytest.skip("the outside cases are not beside this checkout")
    for case in yaml.load(path.read_text(), yaml.BaseLoader):
        replies = [*case.get("right", []), *case.get("wrong", [])]
        earning = [reply for reply in replies if score(**case["check"], answer=reply) == 1]
        assert earning == case.get("right", [])


@pytest.mark.parametrize(("name", "args", "answer", "_"), CASES)
def test_a_refusal_earns_nothing_whatever_it_says(name, args, answer, _):
    (result,) = grade_text([Check(name=name, args=args)], answer, "refusal").results
    assert (result.score, result.lenient, result.detail) == (0, 0, "refusal")


@pytest.mark.parametrize(
    ("name", "args", "answer", "expected"),
    [
        ("word_count", {"max": 5}, "To begin with,", 0),
        ("word_count", {"min": 2}, "To begin with,", 1),
        ("forbidden_chars", {"chars": "e"}, "To start with,", 0),
        ("item_constraints", {"count": 2}, "1. a\n2. b", 0),
        ("sorted_order", {}, "1. a\n2. b", 0),
        ("regex_answer", {"pattern": "^[^e]+$"}, "To start with,", 0),
        ("regex_answer", {"pattern": "^To"}, "To start with,", 1),
        ("includes_any", {"patterns": "^(?!.*sorry)"}, "I am so", 0),
        ("includes_phrases", {"phrases": "Paris"}, "Paris, which", 1),
        ("exact_answer", {"answer": "B"}, "B", 1),
        ("regex_answer", {"pattern": "^B$"}, "B", 1),
        ("numeric_answer", {"answer": 8}, "8", 1),
        ("numeric_answer", {"answer": 8}, "Answer: 8\n\nTo check, 2 times", 1),
        ("numeric_answer", {"answer": 8}, "Take 3 from 8", 0),
    ],
)
def test_a_reply_never_passes_because_it_was_cut_off(name, args, answer, expected):
    assert score(name, args, answer) == 1
    assert grade_text([Check(name=name, args=args)], answer, "truncated").score == expected


@pytest.mark.parametrize("answer", ["End it with `</think>`.", "Use <think> and </think> for it."])
def test_an_answer_about_the_thinking_tag_is_kept_whole(answer):
    assert score("includes_phrases", {"phrases": answer[:3]}, answer) == 1


def test_other_threads_do_not_use_up_a_patterns_time(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.1)
    busy = threading.Thread(target=pbkdf2_hmac, args=("sha256", b"", b"", 1_000_000))
    busy.start()
    started = time.thread_time()
    with pytest.raises(GraderFault):
        patterns.search(SLOW, STUCK)
    assert time.thread_time() - started >= 0.09
    busy.join()
