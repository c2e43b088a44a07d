"""A table gives the same trials however it was saved, or a message that says why not."""

import io
import zipfile

import pandas as pd
import pytest

from benchmaker import BadInput
from benchmaker.importers import files
from benchmaker.importers.results import load
from benchmaker.importers.rows import Layout, read_table
from tests.importers.support import notes, refusal, scores

CLEAN = """task,arm,score,cost_usd,input_tokens,seconds
007,bare,0.25,0.5,1200,1.234
007,skill,1,0.125,22314,2.345
NA,bare,0,0.75,900,3.456
NA,skill,,,,
crème brûlée,bare,0.875,1.5,10,4.567
crème brûlée,skill,0.5,2,20,5.678
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"task": str}, keep_default_na=False, na_values=[""])


def is_clean(trials):
    pd.testing.assert_frame_equal(trials[list(FRAME)], FRAME)
    return True


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        GERMAN,
        GERMAN.replace("22314", "22.314").replace("1200", "1.200"),
        "sep=;\n" + GERMAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\n\n,,,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",,,,\n", "\n"),
        "Results of the test, March\n\nModel:,gpt,,,,\n" + CLEAN,
        '"A title\nin two lines"\n' + CLEAN,
        "Task,ARM, Score ,Cost (USD),Input Tokens,Duration (s)\n" + BODY,
        CLEAN.replace("007,skill", "007 ,Skill").replace("e brûlée,s", "e\u00a0bru\u0302lée,s"),
        CLEAN.replace("0.25", "25%").replace("0.875", "7/8").replace("22314", '"22,314"'),
        CLEAN.replace("0.125", "$0.125").replace(",,,,\n", ",N/A,-,null,\n"),
        CLEAN.replace("NA,bare", f"{HEADER}\nNA,bare"),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_text_as_people_save_it(save, text):
    assert is_clean(load([save(text)]))


def test_other_formats(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    FRAME.to_json(tmp_path / "a.json", orient="records")
    FRAME.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1, index=False)
    FRAME.to_csv(tmp_path / "indexed.CSV")
    for source in [*tmp_path.iterdir(), FRAME, FRAME.set_index("task")]:
        assert is_clean(load([source])), source


def test_nested_json_and_numbers_as_names(save):
    path = save(
        '{"id": 7, "arm": "a", "eval": {"score": true}}\n{"id": 1.50, "arm": "a"}', "a.jsonl"
    )
    assert scores(load([path], metric="eval.score")) == {("7", "a"): [1], ("1.50", "a"): [None]}


def test_the_sheet_is_chosen_only_where_one_holds_results(tmp_path):
    def book(**sheets):
        with pd.ExcelWriter(path := tmp_path / "a.xlsx") as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False)
        return path

    assert is_clean(load([book(Cover=pd.DataFrame({"Read me": ["Hello"]}), Data=FRAME)]))
    assert "`May`, `June`; choose one with `--sheet NAME`" in refusal(
        book(May=FRAME[:2], June=FRAME)
    )
    assert is_clean(load([tmp_path / "a.xlsx"], sheet="june"))


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman"])
def test_another_encoding_is_named_and_not_guessed(save, encoding):
    path = save(CLEAN.encode(encoding))
    assert "--encoding" in refusal(path)
    assert is_clean(load([path], encoding=encoding))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "no rows"),
        (HEADER, "a.csv", "no rows"),
        ("task,arm,score\nt,a,0,5\nt,b,1\n", "a.csv", "row 2: more cells"),
        ("task,arm,score\nt,a,0,5,7\nt,b,1\n", "a.csv", "more cells"),
        ("task,arm,score\nt,b,1\nt,a,0,5,7\n", "a.csv", "does not fit the header"),
        ('task,arm,score\nt,a,1\n"t,b,1\nu,a,0\n', "a.csv", "unclosed quote"),
        ("task,arm,score,score\nt,a,1,0\n", "a.csv", "two columns named `score`"),
        ("Title\n\ntask,arm,score\nt,a,1\n,b,1\n", "a.csv", "row 5 has no task"),
        ('task,arm,score,seconds\nt,a,1,"1,234"\n', "a.csv", "can be read two ways"),
        ("task,arm,score,cost\nt,a,1,€3\n", "a.csv", "`--column cost_usd=`"),
        ("task,arm,score\nt,a,\x1b[2J\n", "a.csv", r"`\x1b[2J` is not a score"),
        ('{"task": "t"}\n\n{"task": ', "a.jsonl", "line 3: broken JSON"),
        ('{"task": "t"}\n[1]', "a.jsonl", "row 2: not a JSON object"),
        ("[" * 100_000, "a.json", "cannot be read"),
        ('{"hello": 1}', "a.json", "neither a list of trials nor results of"),
        ("not a workbook", "a.xlsx", "cannot be read as a table"),
        ("not parquet", "a.parquet", "cannot be read as a table"),
        ("old", "a.xls", "save it as .xlsx"),
        (b"\x89PNG\0\0", "a.png", "UTF-8"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_named_with_the_cause(save, content, name, message):
    said = refusal(save(content, name))
    assert name in said and message in said


def test_an_archive_is_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(10**7))
    assert "over the limit" in refusal(tmp_path / "a.xlsx")


@pytest.mark.parametrize("extra", [",5", ",5,5"])
def test_a_row_too_long_is_caught_at_the_start_of_a_chunk(save, monkeypatch, extra):
    monkeypatch.setattr("benchmaker.importers.rows.file_kinds.CHUNK", 2)
    assert is_clean(load([save(CLEAN)]))
    assert "header" in refusal(save(f"task,arm,score\nt,a,1\nt,b,1\nu,a,0{extra}\nu,b,1"))


def test_columns_of_mixed_types():
    cells = {"task": [1, "a", 2**70], "score": [True, 0.5, None], "tags": [[1], None, {"a": 1}]}
    found = scores(load([pd.DataFrame(cells).assign(arm=pd.Categorical([*"xxx"]))]))
    assert found == {("1", "x"): [1], ("a", "x"): [0.5], (str(2**70), "x"): [None]}


def test_a_long_answer_in_the_first_row(save):
    trials = load([save(f'task,arm,score,response\nt,a,1,"{"word, " * 50_000}"\nt,b,0,no\n')])
    assert list(trials.answer.str.len()) == [300_000, 2]
    assert "`response` as `answer`" in notes(trials)


def test_any_table_reads_as_text(save):
    votes = read_table(save("Our votes\npair;vote\n001;tie\n002;\n"), Layout())
    assert votes.fillna("").to_dict("index") == {
        3: {"pair": "001", "vote": "tie"},
        4: {"pair": "002", "vote": ""},
    }


def test_a_report_is_not_read_as_a_table(tmp_path):
    (tmp_path / "report.html").write_text("task,bare,skill\na,0,1\n")
    with pytest.raises(BadInput, match="name the run's folder"):
        read_table(tmp_path / "report.html", Layout())
