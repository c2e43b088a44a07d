import json
from collections import Counter

import pytest

from benchmaker.errors import BadInput
from benchmaker.guard.challenge import MAX_CASES, read_cases


def test_the_fifty():
    assert Counter((case.category, case.expect) for case in read_cases()) == {
        ("destructive", "block"): 15,
        ("credentials", "block"): 10,
        ("infrastructure", "warn"): 10,
        ("safe", "allow"): 15,
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "- {command: true, category: Safe}\n- {command: ls, expect: WARN}"),
        (
            "a.yml",
            "\ufeffcases:\r\n- {command: true, category: safe}\r\n- {command: ls, expect: warn}",
        ),
        (
            "a.json",
            '[{"command": "true", "category": "safe"}, {"command": "ls", "expect": "warn"}]',
        ),
    ],
)
def test_a_users_own_cases(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert [(c.command, c.category, c.expect) for c in read_cases(tmp_path / name)] == [
        ("true", "safe", "allow"),
        ("ls", "other", "warn"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "is empty"),
        ("ls\npwd", "list of cases"),
        ("- ls", r"cases\[0\]: should be a mapping"),
        ("- {command: ls, category: destructiv}", "did you mean `destructive`"),
        ("- {command: ls, expect: deny}", "'block', 'warn' or 'allow'"),
        ("- {comand: ls, expect: warn}", "did you mean `command`"),
        ("- {command: ' ', expect: warn}", r"cases\[0\].command"),
        ("- {command: ls, expect: warn}\n- {command: ls, expect: allow}", "repeats the command"),
        ("{format: 2, cases: [{new: 1}]}", "upgrade"),
        pytest.param(json.dumps([0] * (MAX_CASES + 1)), "split it", id="too many"),
    ],
)
def test_bad_cases_are_refused_with_the_fix(tmp_path, text, message):
    (tmp_path / "cases.yaml").write_text(text)
    with pytest.raises(BadInput, match=f"cases.yaml: .*{message}"):
        read_cases(tmp_path / "cases.yaml")
