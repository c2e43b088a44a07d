"""Publishing without the cost of a kernel."""

import pytest

import benchmaker
from benchmaker import report, table
from benchmaker.site import publishing


def execute(notebook, given, out, own_copy):
    """The notebook's own steps; test_site.py executes them."""
    trials = benchmaker.load(*given["sources"])
    if given["name"]:
        table.about(trials)["name"] = given["name"]
    shown = report.public(trials, transcripts=given["transcripts"])
    result = benchmaker.uplift(shown, given.get("baseline"))
    report.save(result, out)
    (out / "report.html").write_text(f"<main>{report.answers(result).html}</main>")


@pytest.fixture
def to(tmp_path, monkeypatch):
    """A site's folder."""
    monkeypatch.setattr(publishing, "execute", execute)
    return tmp_path / "site"


def publish(run, to, **options):
    return benchmaker.publish(run, to=to, **options).published[0]
