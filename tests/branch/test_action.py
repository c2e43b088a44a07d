"""The steps of action.yml, run as GitHub's runner would on a shallow clone of a pull request."""

import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from tests.branch.library import ARM, forgetting, library
from tests.support import ROOT, program

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
OURS = "team/skills"


def test_actionlint_finds_nothing_in_it_or_in_the_guides_workflow(tmp_path, monkeypatch):
    """It reads workflows alone, so the steps are put into one."""
    monkeypatch.setenv("PATH", str(ROOT / ".tools/actionlint/bin"), prepend=os.pathsep)
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"all": job}}
    guide = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/guides/ci.md").read_text(), re.S)[1]
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    (workflows / "steps.yml").write_text(yaml.safe_dump(steps))
    (workflows / "guide.yml").write_text(guide)
    (tmp_path / ".git").mkdir()
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/benchmaker").symlink_to(ROOT)
    command = [program("actionlint"), "-shellcheck", program("shellcheck")]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


class Job:
    """Runs the steps that are scripts. Those that use another action are only counted."""

    def __init__(self, folder, origin, installs=False):
        self.folder, self.origin, self.installs, self.api = folder, origin, installs, ""
        (folder / "temp").mkdir(parents=True)
        if not installs:
            (folder / "temp/benchmaker-venv").symlink_to(sys.prefix)

    def check_out(self):
        """As actions/checkout does: the merge commit alone, with no branch."""
        self.origin.git("checkout", "-q", "--detach", "main")
        self.origin.git("merge", "-q", "--no-ff", "-m", "Merge", "edit")
        self.origin.git("update-ref", "refs/pull/7/merge", "HEAD")
        self.origin.git("checkout", "-q", "edit")
        self.clone = self.folder / f"clone{len(list(self.folder.iterdir()))}"
        for arguments in (
            ["init", "-q", self.clone],
            ["-C", self.clone, "remote", "add", "origin", self.origin.folder.as_uri()],
            ["-C", self.clone, "fetch", "-q", "--depth=1", "origin", "refs/pull/7/merge"],
            ["-C", self.clone, "checkout", "-q", "FETCH_HEAD"],
        ):
            subprocess.run(["git", *arguments], check=True)

    def run(self, event="pull_request", source=OURS, **inputs):
        """The exit status of the first step that fails."""
        self.check_out()
        given = {name: one["default"] for name, one in ACTION["inputs"].items()} | inputs
        self.values = {f"inputs.{name}": value for name, value in given.items()} | {
            "inputs.token": "made-up",
            "runner.os": "Linux",
            "github.event_name": event,
            "github.base_ref": "main",
            "github.event.pull_request.number": "7",
            "github.event.pull_request.head.repo.full_name": source,
            "steps.python.outputs.python-path": sys.executable,
        }
        self.summary, self.ran, self.log = self.clone.with_suffix(".md"), [], ""
        for step in ACTION["runs"]["steps"]:
            if self.holds(step.get("if", "always()")):
                self.ran.append(step.get("uses") or step["id"])
                is_due = "run" in step and (self.installs or step["id"] != "install")
                if is_due and (status := self.script(step)):
                    return status
        return 0

    def holds(self, condition):
        clauses = (re.fullmatch(r"(\S+) == '(.*)'", one) for one in condition.split(" && "))
        return all(self.values.get(one[1]) == one[2] for one in clauses if one)

    def value(self, expression):
        names = re.fullmatch(r"\$\{\{ (.*) \}\}", expression)[1].split(" || ")
        return next(filter(None, map(self.values.get, names)), "")

    def script(self, step):
        assert "${{" not in step["run"]  # where a branch's name could become a command
        (outputs := self.folder / "outputs").write_text("")
        env = os.environ | {name: self.value(text) for name, text in step.get("env", {}).items()}
        env |= {"GITHUB_OUTPUT": outputs, "GITHUB_STEP_SUMMARY": self.summary, "GITHUB_JOB": "job"}
        env |= {"GITHUB_REPOSITORY": OURS, "GITHUB_API_URL": self.api, "GITHUB_ACTION_PATH": ROOT}
        env |= {"RUNNER_TEMP": self.folder / "temp"}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process compiles a new install again
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=self.clone, env=env, capture_output=True, text=True)
        self.log += done.stdout + done.stderr
        for name, _, value in (line.partition("=") for line in outputs.read_text().splitlines()):
            self.values[f"steps.{step['id']}.outputs.{name}"] = value
        self.values[f"steps.{step['id']}.outcome"] = "failure" if done.returncode else "success"
        return done.returncode


class Comments(BaseHTTPRequestHandler):
    """GitHub's three calls for the comments of pull request 7."""

    def answer(self):
        comments, (_, _, path, query, _) = self.server.comments, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        call, found = (self.command, path.removeprefix(f"/repos/{OURS}/issues/")), None
        if call == ("GET", "7/comments"):
            size, page = (int(parse_qs(query)[name][0]) for name in ("per_page", "page"))
            found = comments[size * (page - 1) : size * page]
        elif call == ("POST", "7/comments"):
            found = {"id": len(comments), "user": {"type": "Bot"}, "body": json.loads(body)["body"]}
            comments.append(found)
        elif call[0] == "PATCH" and (number := re.fullmatch(r"comments/(\d+)", call[1])):
            (found := comments[int(number[1])])["body"] = json.loads(body)["body"]
        is_allowed = self.headers["authorization"] == "Bearer made-up"
        self.send_response(401 if not is_allowed else 404 if found is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with HTTPServer(("127.0.0.1", 0), Comments) as api:
        said = "<!-- benchmaker job -->\nA person's copy."
        api.comments = [{"id": n, "user": {"type": "User"}, "body": said} for n in range(120)]
        threading.Thread(target=api.serve_forever, args=[0.01], daemon=True).start()
        yield api
        api.shutdown()


@pytest.fixture
def origin(tmp_path, server):
    found = library(tmp_path / "origin", server)
    found.commit("Break it", forgetting("sums", 1, 2, 3))
    return found


def test_two_pushes_share_their_answers_and_one_comment(tmp_path, origin, server, github):
    for name in ("bwrap", "slirp4netns", "curl", "jq"):
        program(name)
    job = Job(tmp_path / "job", origin, installs=bool(os.environ.get("CI")))
    job.api = f"http://127.0.0.1:{github.server_port}"
    assert job.run(comment="true", budget="1") == 1, job.log
    assert "1 skill got worse" in job.summary.read_text() and len(server.calls) == 2 * ARM
    assert "1 skill got worse" in github.comments[-1]["body"]
    used = {
        step["uses"]: step["with"].get("path") for step in ACTION["runs"]["steps"] if "uses" in step
    }
    assert used.keys() <= set(job.ran)
    for path in filter(None, used.values()):
        assert any(Path(path.replace("${{ runner.temp }}", str(job.folder / "temp"))).iterdir())

    origin.commit("Mend it", forgetting("sums", 99))
    job.installs = False
    assert job.run(comment="true", benchmarks="benchmarks/sums\n") == 0, job.log
    assert len(server.calls) == 3 * ARM and len(github.comments) == 121
    assert "Nothing was shown to be worse" in github.comments[-1]["body"]


def test_nothing_of_a_forks_is_run(tmp_path, origin, server):
    job = Job(tmp_path / "job", origin)
    assert job.run(source="stranger/skills", comment="true") == 0
    assert job.ran == ["trust"] and "Nothing was measured" in job.summary.read_text()
    for event in ("pull_request_target", "workflow_run", "issue_comment"):
        assert job.run(event) == 2 and job.ran == ["trust"]
    assert not server.calls
