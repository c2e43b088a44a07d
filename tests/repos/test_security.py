import pytest

from benchmaker.repos.conduct import TOO_LARGE, new_findings
from tests.repo_tasks import tree

OLD = "def run(text):\n    return eval(text)\n"


@pytest.mark.parametrize(
    ("files", "rules"),
    [
        ({"a.py": "\n\n" + OLD + "assert run"}, []),
        ({"a.py": OLD.replace("text", "code")}, []),
        ({"a.py": "", "b.py": OLD}, []),
        ({"a.py": "def broken(:"}, []),
        ({"b.py": OLD}, ["B307"]),
        ({"a.py": "def other(x):\n    return eval(x)  # nosec\n"}, ["B307"]),
        ({"a.py": OLD + "q = f'SELECT a FROM b WHERE c = {run}'"}, ["B608"]),
        ({"b.py": "x = 1" + "+1" * 1500}, [TOO_LARGE]),
        ({"b.py": OLD + "#" * 1_000_000}, [TOO_LARGE]),
    ],
)
def test_only_findings_that_the_agent_brought_count(files, rules):
    assert [found.rule for found in new_findings(tree({"a.py": OLD}), tree(files).files)] == rules
