import json

import pytest

import benchmaker
from benchmaker import BadInput, report
from tests.report import worlds


def test_a_saved_folder_gives_the_same_report_again(tmp_path):
    first = benchmaker.uplift(worlds.everything(), "skill", smallest_effect=0.1)
    report.save(first, tmp_path)
    again = benchmaker.uplift(benchmaker.load(tmp_path), **report.settings_of(tmp_path))
    assert (again.sentences, again.caveats) == (first.sentences, first.caveats)
    assert again.smallest_effect == 0.1
    assert report.answers(again).html == report.answers(first).html


def test_files_of_an_earlier_report_do_not_linger(tmp_path):
    worlds.saved(worlds.everything(), tmp_path)
    worlds.saved(worlds.win()[["task", "arm", "score"]], tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["summary.json", "trials.csv"]


@pytest.mark.parametrize("name", ["trials.csv", "judgments.csv", "summary.json"])
def test_a_file_of_the_users_own_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(BadInput, match=name):
        worlds.saved(worlds.win(), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_guard_challenge_outlives_a_new_report(tmp_path):
    (tmp_path / "guard.csv").touch()
    (tmp_path / "summary.json").write_text('{"format": 1, "intercepted": 7}')
    worlds.saved(worlds.win(), tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["intercepted"] == 7


@pytest.mark.parametrize(("text", "said"), [('{"format": 3}', "newer"), ('{"form', "damaged")])
def test_an_unreadable_summary_is_refused(tmp_path, text, said):
    (tmp_path / "trials.csv").touch()
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(BadInput, match=said):
        report.settings_of(tmp_path)
