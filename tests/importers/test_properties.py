"""Seeded tables and damaged files."""

import csv
import io
import json
import random
from contextlib import suppress

import pandas as pd
import pytest

import benchmaker
from benchmaker import table
from benchmaker.errors import BadInput
from benchmaker.importers.results import load
from tests.importers.support import FIXTURES, scores
from tests.importers.test_inspect import log, sample
from tests.importers.test_other_tools import grading, harbor_trial, rollout, swe_report

ROUNDS = 25
NAMES = [
    "007",
    "7",
    "NA",
    "null",
    "1e3",
    "a,b",
    "a;b",
    'say "hi"',
    "two\nlines",
    "=1+1",
    "任务",
    "task",
]
NAMES += ["True", "2026-01-02", "-", "'", "a|b", "score"]


def rows_of(draw):
    tasks = draw.sample(NAMES, draw.randint(2, 8))
    return [
        {"task": task, "arm": arm, "repeat": repeat, "score": draw.choice([0, 0.125, 0.5, 1, None])}
        for task in tasks
        for arm in ("bare", "skill")
        for repeat in (1, 2, 3)
    ]


def written(rows, draw):
    mark = draw.choice(",;\t")
    text = io.StringIO()
    text.write(draw.choice(["", "\ufeff", "Our results\n\n"]))
    quoting = draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    lines = csv.writer(
        text, delimiter=mark, quoting=quoting, lineterminator=draw.choice(["\n", "\r\n"])
    )
    order = draw.sample(list(rows[0]), len(rows[0]))
    lines.writerow([draw.choice([name, name.upper()]) for name in order])
    point = draw.choice(".,")
    for row in draw.sample(rows, len(rows)):
        cells = [row[name] for name in order]
        lines.writerow([str(c).replace(".", point) if isinstance(c, float) else c for c in cells])
    return text.getvalue()


@pytest.mark.parametrize("seed", range(20))
def test_order_names_dialect_and_shape_change_nothing(save, tmp_path, seed):
    draw = random.Random(seed)
    rows = rows_of(draw)
    expected = scores(pd.DataFrame(rows).astype({"score": float}))
    trials = load([save(written(rows, draw))])
    assert scores(trials) == expected
    wide = [
        {
            "task": bare["task"],
            "repeat": bare["repeat"],
            "bare": bare["score"],
            "skill": skill["score"],
        }
        for bare, skill in zip(
            *([r for r in rows if r["arm"] == a] for a in ("bare", "skill")), strict=True
        )
    ]
    widened = load([save(written(wide, draw))])
    assert scores(widened.assign(arm=widened.arm.str.lower())) == expected
    table.write_csv(trials, tmp_path / "trials.csv")
    pd.testing.assert_frame_equal(load([tmp_path / "trials.csv"]), trials)


@pytest.mark.parametrize("seed", range(3))
def test_swapping_the_arms_flips_the_sign(save, seed):
    draw = random.Random(seed)
    files = [[{"task": name, "score": draw.random()} for name in NAMES] for _ in "ab"]
    a, b = (save(written(rows, draw), f"{n}.csv") for n, rows in enumerate(files))
    one = benchmaker.uplift(load([f"bare={a}", f"skill={b}"])).comparisons.iloc[0]
    other = benchmaker.uplift(load([f"skill={a}", f"bare={b}"])).comparisons.iloc[0]
    means = [sum(row["score"] for row in rows) / len(rows) for rows in files]
    assert (one.uplift, other.uplift) == pytest.approx((means[1] - means[0], means[0] - means[1]))


def damaged(document, draw):
    """A copy with one value, at any depth, removed or replaced."""
    root = [json.loads(json.dumps(document))]
    holder, place = root, 0
    while holder[place] and isinstance(holder[place], dict | list) and draw.random() < 0.85:
        holder = holder[place]
        place = draw.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[place] = draw.choice([None, "\ud83d", -1, 1.5, 1e400, [], [[1]], {}, {"a": None}, True])
    if isinstance(holder, dict) and draw.random() < 0.3:
        del holder[place]
    return root[0]


def promptfoo_results():
    results = json.loads((FIXTURES / "promptfoo/first.json").read_text())["results"]["results"]
    return {"results": results[:2], "stats": {}}


@pytest.mark.parametrize(
    ("name", "document"),
    [
        (
            "a.json",
            log("r", sample(1, "C", model_usage={"m": {"input_tokens": 1}}), sample(2, "I")),
        ),
        ("a.json", promptfoo_results()),
        ("a.json", swe_report(resolved="1", error="2")),
        ("a.jsonl", {"doc_id": 0, "doc": {}, "resps": [["a"]], "metrics": ["acc"], "acc": 1}),
        ("a/result.json", harbor_trial("a", 1, "AgentTimeoutError")),
        ("a/result.json", rollout("t", "with-skill", 1, 1)),
        ("e/with_skill/grading.json", grading(True) | {"timing": {"duration_ms": 5}}),
    ],
    ids=["inspect", "promptfoo", "swebench", "lm-eval", "harbor", "benchflow", "skill-creator"],
)
def test_damage_gives_valid_trials_or_a_message(save, tmp_path, name, document):
    draw = random.Random(0)
    save(document, name)
    assert load([tmp_path]).score.notna().any()
    for _ in range(ROUNDS):
        save(json.dumps(damaged(document, draw)), name)
        with suppress(BadInput):
            assert load([tmp_path]).score.dropna().between(0, 1).all()
