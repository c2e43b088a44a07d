"""`rows:`: a task for each row of a table."""

import datetime
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import openpyxl
import pandas as pd
import pytest
import yaml
from huggingface_hub import constants, hf_api

import benchmaker
from benchmaker.errors import BadInput
from benchmaker.spec.benchmark import read_benchmark
from benchmaker.spec.sources import read_tasks
from benchmaker.spec.validation import Problems
from tests.scenario import write_benchmark

CELLS = [
    ["007", 'Say "hi", then stop;\n  it is crème', "NA"],
    ["8", "  def f(): {{ 7 * 7 }} {% raw %}", "no"],
    ["1.50", "=1+1", "007"],
]
FRAME = pd.DataFrame(CELLS, columns=["Case", "Ticket text", "Team"])
CSV = FRAME.to_csv(index=False)
CHECKS = [{"name": "exact_answer", "args": {"answer": "{{ team }}"}}]
BLOCK = {"prompt": "Which team? {{ ticket_text }}", "checks": CHECKS}
PLAIN = "ticket_text,team,level\n" + "".join(f"q{n},t{n % 3},{n % 2}\n" for n in range(30))


@pytest.fixture
def read(tmp_path):
    def read(rows, **block):
        entry = {"rows": rows} | BLOCK | block
        tasks = read_tasks([entry], tmp_path / "benchmark.yaml", problems := Problems())
        problems.raise_any()
        return tasks

    return read


@pytest.fixture
def refused(read):
    def refused(rows, **block):
        with pytest.raises(BadInput) as raised:
            read(rows, **block)
        return str(raised.value)

    return refused


def seen(tasks):
    return {task.id: (task.prompt, *task.checks[0].args.answer) for task in tasks}


def test_a_cell_stays_as_typed_and_is_never_rendered_again(read, save):
    tasks = read(file := save(CSV), id="{{ case }}", category="{{ Team }}")
    assert seen(tasks) == {case: (f"Which team? {asked}", team) for case, asked, team in CELLS}
    assert (tasks[0].category, tasks[0].fields["team"], tasks[0].path) == ("NA", "NA", file)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CSV.replace("\n", "\r\n"),
        FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
        "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
        "Our cases,,\nTeam,billing,\n,,\n" + CSV + ",,\n\n , ,\n",
        FRAME[::-1].reset_index(drop=True).to_csv(),
        FRAME.assign(notes="later").to_csv(index=False),
        CSV + CSV,
    ],
    ids=["windows", "unicode text", "semicolons", "titled", "sorted", "annotated", "joined"],
)
def test_a_file_as_a_spreadsheet_saves_it(read, save, content):
    assert seen(read(save(content, "saved.csv"))) == seen(read(save(CSV)))


def test_every_format_gives_the_same_tasks(read, save, tmp_path):
    (folder := tmp_path / "all").mkdir()
    FRAME.to_parquet(folder / "a.parquet")
    FRAME.to_json(folder / "a.jsonl", orient="records", lines=True)
    FRAME.to_json(folder / "lines.json", orient="records", lines=True)
    FRAME.to_json(folder / "a.json", orient="records")
    FRAME.to_csv(folder / "a.tsv", sep="\t", index=False)
    (folder / "b.json").write_text(json.dumps({"v": 1, "examples": FRAME.to_dict("records")}))
    with pd.ExcelWriter(folder / "a.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"Team": ["Read me"]}).to_excel(book, sheet_name="Cover")
        FRAME.to_excel(book, sheet_name="Cases", startrow=2, index=False)
        book.sheets["Cases"]["B6"].data_type = "s"  # typed as text, not as a formula
    FRAME[:1].to_csv(tmp_path / "part-1.csv", index=False)
    FRAME[1:].to_csv(tmp_path / "part-2.csv", index=False)
    for rows in [*folder.iterdir(), "part-*.csv", FRAME, FRAME.to_dict("records")]:
        assert seen(read(rows)) == seen(read(save(CSV))), rows


def test_excel_cells_read_as_the_sheet_shows_them_but_never_rounded(read, tmp_path):
    cells = {
        "007": (7, "000"),
        "0.3": (0.1 + 0.2, "General"),
        "12.5%": (0.125, "0%"),
        "1.50": (1.5, "0.00"),
        "-1200": (-1200.0, "General"),
        "TRUE": (True, "General"),
        "2026-01-05": (datetime.datetime(2026, 1, 5), "yyyy-mm-dd"),
    }
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["ticket_text", "team"])
    for row, (value, pattern) in enumerate(cells.values(), 2):
        sheet.append([f"q{row}", value])
        sheet.cell(row, 2).number_format = pattern
    book.save(tmp_path / "a.xlsx")
    assert [task.fields["team"] for task in read("a.xlsx")] == list(cells)


def test_json_keeps_numbers_as_written_and_lists_as_lists(read, save):
    row = '{"ticket_text": 1.50, "team": ["a", 7], "meta": {"n": 2, "items": [true]}}'
    (task,) = read(save(row, "a.jsonl"), prompt="{{ ticket_text }} {{ meta.n + 1 }} {{ meta }}")
    assert task.prompt == '1.50 3 {"n": 2, "items": [true]}'
    assert list(task.checks[0].args.answer) == ["a", "7"]


def test_a_frames_numbers_are_not_changed_by_a_missing_one(read):
    frame = pd.DataFrame({"ticket_text": ["a", "b"], "team": [7, None]})
    assert read(frame, where={"team": {"not": ""}})[0].fields["team"] == "7"


def test_a_single_column_and_tabs_need_no_quotes(read, save):
    block = {"checks": None, "rubric": "Be kind."}
    tasks = read(save("ticket_text\nOne, two, three\nFour\n"), **block)
    assert [task.fields["ticket_text"] for task in tasks] == ["One, two, three", "Four"]
    tasks = read(save('ticket_text\tteam\n"Hi" she said\ta\n"Open\tb\nend"\tc\n', "a.tsv"))
    assert [task.fields["ticket_text"] for task in tasks] == ['"Hi" she said', '"Open', 'end"']


def test_a_table_with_no_header(read, save, tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", index=False, header=False)
    columns = list(FRAME.columns)
    for mark in ",;":
        file = save(FRAME.to_csv(index=False, header=False, sep=mark))
        assert seen(read(file, columns=columns)) == seen(read(FRAME))
    assert seen(read("a.xlsx", columns=columns, where={"case": "007"})) == seen(read(FRAME[:1]))


def test_ids(read, save):
    assert [t.id for t in read(save("ID,ticket_text,team\n 01,q,a\n"))] == ["01"]
    before, mended = (read(save(f"ticket_text,team\nq,{key}\n"))[0] for key in "ab")
    assert (before.id, before.identity) == (mended.id, mended.identity)
    assert before.key_identity != mended.key_identity


def test_one_task_is_left_out_by_its_id(read, save):
    first, *rest = read(file := save(CSV))
    assert seen(read(file, where={"row_hash": {"not": first.id}})) == seen(rest)


def test_a_template_without_quotes_is_explained(save):
    with pytest.raises(BadInput, match=r"line 3: a text that starts with \{\{ needs quotes"):
        read_benchmark(save("tasks:\n  - rows: a.csv\n    prompt: {{ q }}\n", "benchmark.yaml"))


def test_an_entry_is_a_path_or_a_block(save):
    with pytest.raises(BadInput, match=r"tasks\[0\]: should be a path, or a block"):
        read_benchmark(save("tasks: [[a]]\n", "benchmark.yaml"))


def test_one_question_asked_again_is_no_new_evidence(read, save):
    tasks = read(save("id,ticket_text,team\n1,q,a\n2,q\u00a0,a\n3,r,a\n3,r,a\n"))
    assert [task.id for task in tasks] == ["1", "2", "3"]
    assert tasks[0].group == tasks[1].group != tasks[2].group is None


def test_a_row_that_is_held_out_stays_so_in_any_sample(read, save):
    path = save("ticket_text,team,split\na,x,train\nb,y,test\n")
    drawn = {(t.prompt[-1], t.split) for seed in range(9) for t in read(path, sample=1, seed=seed)}
    assert drawn == {("a", "development"), ("b", "held-out")}


def test_a_filter_and_a_seeded_sample(read, save):
    def asked(text=PLAIN, **block):
        return {task.fields["ticket_text"] for task in read(save(text), **block)}

    where = {"Team": ["t0", "t1"], "level": {"not": 1}}
    assert asked(where=where) == {f"q{n}" for n in range(0, 30, 2) if n % 3 < 2}
    header, *lines = PLAIN.splitlines(keepends=True)
    five = asked(sample=5)
    assert len(five) == 5 and five == asked(header + "".join(reversed(lines)), sample=5)
    assert five < asked(sample=9) and five != asked(sample=5, seed=1)
    assert len(asked(sample=4, where=where) & asked(where=where)) == 4


def test_an_optional_cell_may_be_empty(read, save):
    checks = [{"name": "exact_answer", "args": {"answer": ["{{ team }}", "{{ also }}"]}}]
    file = save("ticket_text,team,also\nq,a,\nr,a,b\n")
    tasks = read(file, checks=checks, group="{{ also }}")
    assert [(t.group, len(t.checks[0].args.answer)) for t in tasks] == [(None, 1), ("b", 2)]


@pytest.mark.parametrize(
    ("content", "block", "message"),
    [
        (
            CSV,
            {"prompt": "{{ tickt_text }}"},
            "`ticket_text`? The columns are `case`, `ticket_text`",
        ),
        (CSV, {"prompt": "{ticket_text}"}, "{{ ticket_text }}, with two braces"),
        (CSV, {"prompt": "Hello"}, "the prompt uses no column"),
        (CSV, {"prompt": None}, "there is no column `prompt`"),
        (CSV, {"prompt": "{{ ticket text }}"}, "prompt: line 1 of the template"),
        (CSV, {"prompt": "{{ team.__class__.__mro__ }}"}, "row 2: prompt: the template cannot"),
        (CSV, {"prompt": "{{ [team, case] | random }}"}, "random"),
        (CSV, {"sampel": 3}, "did you mean `sample`?"),
        (CSV, {"where": {"team": "No"}}, "no row has team `No`; choose from `NA`, `no`, `007`"),
        (CSV, {"where": {"team": "no", "case": "007"}}, "no row fits"),
        (CSV, {"checks": [{"name": "numeric_answer", "args": CHECKS[0]["args"]}]}, "row 2: checks"),
        (CSV.encode("cp1252"), {}, "`encoding: cp1252`"),
        ("ticket_text,team\nq,a\nr, \n", {}, "row 3: checks: `team` is empty"),
        ("ticket_text,team\n,a\n", {}, "row 2: prompt: `ticket_text` is empty"),
        ("id,ticket_text,team\n1,q,a\n1,r,a\n", {}, "row 3: id: `1` is also that of"),
        ('ticket_text,team\n"q,a\nr,b\n"s",c\n', {}, "row 2: a cell starts with a quote"),
        ("Ticket text,ticket-text,team\nq,r,a\n", {}, "could be the column"),
    ],
)
def test_a_slip_is_named(refused, save, content, block, message):
    assert message in refused(save(content), **block)


@pytest.mark.parametrize("name", ["cases.csv", "cases.jsonl", "cases.json", "cases.parquet"])
def test_a_table_named_alone_is_shown_a_block_that_works(tmp_path, name):
    frame, file = pd.DataFrame({"Question": ["q", "r"], "Expected": ["a", "b"]}), tmp_path / name
    if file.suffix in (".csv", ".parquet"):
        getattr(frame, f"to_{file.suffix[1:]}")(file, index=False)
    else:
        frame.to_json(file, orient="records", lines=file.suffix == ".jsonl")
    read_tasks([name], tmp_path / "benchmark.yaml", said := Problems())
    block = yaml.safe_load("\n".join(line for line in said if line[:2] in ("- ", "  ", "")))
    tasks = read_tasks(block, tmp_path / "benchmark.yaml", Problems())
    assert [(t.prompt[0], *t.checks[0].args.answer) for t in tasks] == [("q", "a"), ("r", "b")]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The hub's client, with a cached set, and a server on loopback that lists the set's files."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    cached, commit = tmp_path / "hub/datasets--acme--tickets", "a" * 40
    (cached / "refs").mkdir(parents=True)
    (cached / "refs/main").write_text(commit)
    (cached / "refs/refs/convert").mkdir(parents=True)
    (cached / "refs/refs/convert/parquet").write_text(commit)
    (data := cached / "snapshots" / commit / "data").mkdir(parents=True)
    FRAME[:1].to_parquet(data / "test-00000-of-00002.parquet")
    FRAME[1:].to_parquet(data / "test-00001-of-00002.parquet")
    FRAME.assign(Team="train").to_parquet(data / "train-00000-of-00001.parquet")
    files = ["README.md", *(f"data/{file.name}" for file in data.iterdir())]

    class Listing(BaseHTTPRequestHandler):
        def do_GET(self):
            if "/acme/tickets/tree/" not in self.path:
                return self.send_error(503)
            self.send_response(200)
            self.end_headers()
            entries = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]
            self.wfile.write(json.dumps(entries).encode())

    with HTTPServer(("127.0.0.1", 0), Listing) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield files
        server.shutdown()


def test_a_data_set_on_the_hub(read, refused, hub):
    for address in ("hf://datasets/acme/tickets", "hf://datasets/acme/tickets@main/data/test*"):
        assert seen(read(address)) == seen(read(FRAME))
    assert seen(read("hf://datasets/acme/tickets@refs/convert/parquet")) == seen(read(FRAME))
    hub.append("hard/test-00000-of-00001.parquet")
    assert "`data/test*.parquet`, `hard/test*.parquet`" in refused("hf://datasets/acme/tickets")
    assert "could not be fetched" in refused("hf://datasets/acme/other/test.csv")
    assert "write hf://datasets/OWNER/NAME" in refused("hf://acme")


def test_a_class_label_is_its_name_and_gives_its_number_on_request(server, tmp_path):
    from datasets import ClassLabel, Dataset

    rows = {"text": ["Good.", "Bad."], "label": [1, 0], "words": [["no", "yes"]] * 2}
    labelled = Dataset.from_dict(rows).cast_column("label", ClassLabel(names=["neg", "pos"]))
    labelled.to_parquet(tmp_path / "cases.parquet")
    keys = ("{{ label }}", "{{ words[label | int] }}")
    checks = [{"name": "exact_answer", "args": {"answer": key}} for key in keys]
    path = write_benchmark(tmp_path, server)
    block = {"rows": "cases.parquet", "prompt": "{{ text }}", "checks": checks}
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | {"tasks": [block]}))
    server.script = lambda call: "pos" if "Good." in call.said else "no"
    assert set(benchmaker.run(path, tmp_path / "run").score) == {0.5}


def test_defaults_and_files_reach_each_row(server, save, tmp_path):
    save("An invoice.", "a.txt")
    save("ticket_text,team,file\nq,a,a.txt\n", "data/cases.csv")
    path = write_benchmark(tmp_path, server)
    block = {"rows": "data/cases.csv", "files": ["{{ file }}"]} | BLOCK
    written = yaml.safe_load(path.read_text()) | {"tasks": [block]}
    path.write_text(
        yaml.safe_dump(
            written | {"defaults": {"checks": [{"name": "word_count", "args": {"max": 3}}]}}
        )
    )
    (task,) = read_benchmark(path).tasks
    assert len(task.checks) == 2 and "An invoice." in task.attached_text()
    path.write_text(yaml.safe_dump(written | {"defaults": {"checks": CHECKS}}))
    with pytest.raises(BadInput, match="defaults: are not filled in from a row"):
        read_benchmark(path)


def test_a_run_pays_once_however_the_rows_are_sorted(server, save, tmp_path):
    server.script = lambda call: "no"
    path = write_benchmark(tmp_path, server, repeats=1)
    written = yaml.safe_load(path.read_text()) | {"tasks": [{"rows": "cases.csv"} | BLOCK]}
    written["arms"]["skill"] = {"prompt": "Case {{ case }}: {{ prompt }}"}
    path.write_text(yaml.safe_dump(written))
    for frame in (FRAME, FRAME[::-1]):
        file = save(frame.to_csv(index=False), "cases.csv")
        trials = benchmaker.run(path, tmp_path / "run")
        assert (len(server.calls), trials.score.sum()) == (6, 2)
    assert "Case 8: Which team?   def f(): {{ 7 * 7 }}" in str(server.calls)
    assert read_benchmark(path).sandbox.is_private(file)
