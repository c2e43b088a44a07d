"""Runs a task's tests once, in a fresh box that the agent never saw, and reads their outcomes."""

import re
import secrets
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from benchmaker.repos.key import RepoKey, Testing
from benchmaker.repos.pristine import Pristine, is_configuration, is_test_code, runner_settings
from benchmaker.sandbox import Box, Finished, Job, open_box
from benchmaker.sandbox.process import in_thread
from benchmaker.spec.agent import Sandboxing
from benchmaker.spec.repo import Project, Workspace
from benchmaker.spec.tree import File, Tree
from benchmaker.workspace.dependencies import install_added
from benchmaker.workspace.files import BoxFiles, Changes, list_files, read_file, write_files
from benchmaker.workspace.folder import lay_start
from benchmaker.workspace.setup import explained, under_way

# Per-test outcomes from JUnit XML, under the names that people use for the tests.

MAX_DETAIL = 500
_SAYS_NOTHING = ("", "pytest", "test")  # suite and class names that runners give to every test


class Outcome(NamedTuple):
    state: Literal["passed", "skipped", "failed"]
    detail: str = ""


def read_outcomes(reports: Iterable[bytes], paths: Iterable[str], root: str) -> dict[str, Outcome]:
    """Raises ValueError for what is not XML. `paths` are the repo's, which lies at `root`."""
    modules = {path[:-3].replace("/", "."): path for path in paths if path.endswith(".py")}
    outcomes: dict[str, Outcome] = {}
    try:
        for report in reports:
            for suites, case in _cases(ElementTree.fromstring(report), ()):
                name = _name(suites, case, modules).replace(f"{root}/", "")
                outcome = _outcome(case)
                # Of two tests with one name, the worse counts.
                if name not in outcomes or outcome.state == "failed":
                    outcomes[name] = outcome
    except (ElementTree.ParseError, RecursionError, LookupError) as error:
        raise ValueError(f"the report is not JUnit XML ({error})") from None
    return outcomes


def _cases(
    element: ElementTree.Element, suites: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], ElementTree.Element]]:
    if element.tag == "testcase":
        yield suites, element
        return
    if element.tag == "testsuite":
        suites = (*suites, element.get("name", ""))
    for child in element:
        yield from _cases(child, suites)


def _name(suites: tuple[str, ...], case: ElementTree.Element, modules: Mapping[str, str]) -> str:
    name, owner = case.get("name", ""), case.get("classname", "")
    if not owner and name in modules:  # pytest could not import it
        return modules[name]
    words = owner.split(".")
    for end in range(len(words), 0, -1):
        if path := modules.get(".".join(words[:end])):
            return "::".join((path, *words[end:], name))
    above = dict.fromkeys(part for part in (*suites, owner) if part not in (*_SAYS_NOTHING, name))
    return "::".join((*above, name))


def _outcome(case: ElementTree.Element) -> Outcome:
    for child in case:
        if child.tag in ("failure", "error"):
            message = child.get("message", "")
            if message in ("", "collection failure"):
                message = (child.text or "").strip()[-MAX_DETAIL:]
            return Outcome("failed", message[:MAX_DETAIL])
    if case.find("skipped") is not None or case.get("status") in ("notrun", "disabled", "skipped"):
        return Outcome("skipped", "skipped")
    return Outcome("passed")


def by_short_name(names: Iterable[str]) -> dict[str, list[str]]:
    """The tests that each name stands for: itself, or those of a file, a class or a function."""
    index = defaultdict(list)
    for name in names:
        plain, bracket, case = name.partition("[")
        parts = plain.split("::")
        for start in range(len(parts)):
            for end in range(start + 1, len(parts) + 1):
                index["::".join(parts[start:end])].append(name)
            if bracket:
                index["::".join(parts[start:]) + bracket + case].append(name)
    return dict(index)


# The default test command of a Node project: the runner in its `test` script, with a report.

JEST_REPORTER = Path(__file__).with_name("jest_reporter.cjs")

# For each runner: how a script calls it, and the options that follow its name.
_RUNNERS = {
    "vitest": (r"\bvitest( run| watch| dev)?", "vitest run --reporter=junit --outputFile={report}"),
    "jest": (r"\bjest(\.js)?", r"\g<0> --reporters={given}/jest_reporter.cjs --ci"),
    "mocha": (r"\b_?mocha", r"\g<0> --reporter=xunit --reporter-option=output={report}"),
    "node --test": ("--test", "--test --test-reporter=junit --test-reporter-destination={report}"),
}
# These would hide results, or fail a run for a reason that is no test's.
_DROPPED = re.compile(
    r" (--(test-)?reporters?(-destination|-options?)?[ =]\S+|-R \S+"
    r"|--(bail|watch(All)?|coverage|typecheck)(=\S+)?(?!\S)|-b(?!\S))|^(nyc|c8)( --\S+)* "
)


def node_command(project: Project) -> str | None:
    """With `{report}` and `{given}` to fill in. None for a Python project, or an unknown runner."""
    if not project.package or project.is_tested_in_python:
        return None
    scripts, packages = (project.package.get(key) for key in ("scripts", "devDependencies"))
    steps = _steps(scripts if isinstance(scripts, dict) else {}, "test", frozenset())
    steps += [name for name in _RUNNERS if isinstance(packages, dict) and name in packages]
    for step in steps:
        for called, with_report in _RUNNERS.values():
            command, found = re.subn(
                f"{called}(?!\\S)", with_report, _DROPPED.sub("", step), count=1
            )
            if found:
                return f"export BENCHMAKER_REPORT={{report}}; {command}"
    return None


def _steps(scripts: dict[str, object], name: str, seen: frozenset[str]) -> list[str]:
    """The commands of a script, with those of the scripts that it calls."""
    steps = []
    for step in map(str.strip, re.split("&&|;", str(scripts.get(name, "")))):
        called = re.fullmatch(r"(?:npm|pnpm|yarn)(?: run)?(?: -s)? (\S+)", step)
        if called and called[1] in scripts.keys() - seen:
            steps += _steps(scripts, called[1], seen | {name})
        else:
            steps.append(re.sub(r"^(pnpm( exec)?|yarn|npx) ", "", step))
    return steps


# Plants a test that must fail among a task's own, which shows a forged report for what it is.

DRIVER = "pytest_driver.py"

_PLUGIN = {
    "planted-1.dist-info/METADATA": b"Metadata-Version: 2.1\nName: planted\nVersion: 1\n",
    "planted-1.dist-info/entry_points.txt": b"[pytest11]\npytest_driver = pytest_driver\n",
}
_ENVIRONMENTS = ("*", ".tox/*", ".nox/*", ".cache/pypoetry/virtualenvs/*")

# A test of types is compiled and never run, so one that was planted there would pass.
_SCRIPT = re.compile(r".*(?<![.-]d)\.[cm]?[jt]sx?")
_IN_TEST_FOLDER = re.compile(r"(.*/)?(tests?|__tests__)/[^/]*")
_DEFINES_TESTS = re.compile(r"(?<![.\w])(test|it|describe|suite)(\.\w+)?\(")
_IS_MODULE = re.compile(r"""(?m)^(import[\s{"']|export\s)""")
_WRONG_ASSERTS = (
    "ok:[0],equal:[1,2],strictEqual:[1,2],deepEqual:[[1],[2]],deepStrictEqual:[[1],[2]],"
    'notEqual:[1,1],notStrictEqual:[1,1],notDeepStrictEqual:[1,1],match:["a",/b/],throws:[()=>{}]'
)
_WRONG_EXPECTS = "toBe:[2],toEqual:[2],toStrictEqual:[2],toBeFalsy:[],toBeUndefined:[],toBeNull:[]"


def plant_for_pytest(box: Box, name: str, *, as_plugin: bool) -> dict[str, str]:
    """Gives the variables for the test command. As a plugin it is on PYTHONPATH and also in each
    virtual environment, so that pytest finds it however the command calls pytest."""
    source = Path(__file__).with_name(DRIVER).read_text().replace("test_planted", name)
    files = {DRIVER: File(source.encode())}
    if as_plugin:
        files |= {path: File(content) for path, content in _PLUGIN.items()}
        for folder in (box.home, box.workspace):
            for place in set(_package_folders(folder, box.below.get(folder, folder))):
                write_files(folder, Tree(files).under(place).files)
    write_files(box.given, files)
    # An image's own PYTHONPATH is kept.
    return {"BENCHMAKER_PLUGIN": box.inside(box.given)} if as_plugin else {}


ON_PYTHONPATH = 'export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$BENCHMAKER_PLUGIN"\n'


def _package_folders(*layers: Path) -> Iterator[str]:
    for layer in set(layers):
        for pattern in _ENVIRONMENTS:
            for found in layer.glob(f"{pattern}/lib/python*/site-packages"):
                if found.resolve() == layer.resolve() / found.relative_to(layer):  # no link
                    yield found.relative_to(layer).as_posix()


def planted_in_scripts(tests: Tree, name: str) -> Tree:
    """The JavaScript and TypeScript tests, each file with one more: a runner gives each file a
    process of its own. The planted test passes if any usual assertion has been disarmed."""
    planted: dict[str, File] = {}
    for path, file in tests.files.items():
        if _SCRIPT.fullmatch(path) and (is_test_code(path) or _IN_TEST_FOLDER.fullmatch(path)):
            text = file.content.decode(errors="replace")
            if file.kind != "link" and _DEFINES_TESTS.search(text):
                lines = _script_lines(text, f"{len(planted)}_{name}", f"_{name}")
                added = "".join(f"\n// @ts-ignore\n;{line}" for line in lines)
                planted[path] = file._replace(content=file.content + f"{added}\n".encode())
    return Tree(planted)


def _script_lines(text: str, title: str, own: str) -> Iterator[str]:
    """`own` starts the names that it adds to the file."""

    def taken(module: str, short: str) -> str:
        if _IS_MODULE.search(text):
            return f'import * as {own}{short} from "{module}";'
        return f'const {own}{short} = require("{module}");'

    runner, tried = "globalThis", []
    if found := re.search(r"""["'](node:test|vitest|@jest/globals)["']""", text):
        yield taken(found[1], "runner")
        runner = f"{own}runner"
    if re.search(r"""["'](node:)?assert(/strict)?["']""", text):
        yield taken("assert", "assert")
        loose = f"({own}assert.default || {own}assert)"
        tried += [_disarmed(of, _WRONG_ASSERTS) for of in (loose, f"{loose}.strict")]
    expect = f"({runner}.expect || globalThis.expect)"
    tried.append(f"({expect} && {_disarmed(f'{expect}(1)', _WRONG_EXPECTS)})")
    body = f'if (!({" || ".join(tried)})) throw new Error("wrong");'
    yield f'if ({runner}.it) {runner}.it("{title}", () => {{ {body} }});'


def _disarmed(owner: str, wrong: str) -> str:
    attempt = f"try {{ {owner}[k](...v); return true; }} catch (e) {{ return false; }}"
    return f"Object.entries({{{wrong}}}).some(([k, v]) => {{ {attempt} }})"


MAX_REPORT = 100_000_000
NOT_SEEN_TO_FAIL = "a planted test that must fail was not seen to fail"
_STOPS_AT_A_FAILURE = re.compile(r"\bbail\b")
_PYTEST_ALONE = re.compile(
    r"(?P<variables>(\w+=\S+ +)*)((?P<python>python[\d.]*) -m )?pytest(?P<rest> [^;&|\n]*)"
)


@dataclass
class SuiteRun:
    finished: Finished
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    broke: str | None = None  # why the run as a whole is void
    forged: str | None = None  # the same, where the code under test interfered with it
    driven: bool = False  # through our own driver for pytest
    planted: bool = False  # the planted test was seen to fail
    scripts_planted: bool = False  # it was added to the JavaScript tests
    installed: bool = True  # False: added dependencies could not be fetched


async def run_suite(
    workspace: Workspace,
    key: RepoKey,
    changes: Changes,
    sandbox: Sandboxing,
    timeout: float,
    plant: bool = True,
) -> SuiteRun:
    """Without `plant`, no test file is added to."""
    pristine, testing = Pristine(workspace, key), key.testing
    if not testing.test and (default := node_command(workspace.project)):
        testing = testing.model_copy(update={"test": default})
    canary = f"test_{secrets.token_hex(6)}"
    async with open_box(sandbox, workspace.image, workspace.workdir) as box:
        await lay_start(box, workspace, Tree())
        laid = await in_thread(pristine.for_setup, changes)
        await in_thread(BoxFiles(box).write, laid)
        with under_way("Installing what an agent declared"):
            installed = await install_added(box, workspace, changes)
        driven = not testing.test or bool(_pytest_alone(box, testing))
        plant = plant and not driven
        scripts = await in_thread(_scripts, pristine, testing, canary) if plant else Tree()
        await in_thread(_lay_tests, box, pristine, testing, laid, scripts)
        env = await in_thread(partial(plant_for_pytest, box, canary, as_plugin=not driven))
        command = await in_thread(_command, box, pristine, testing, laid)
        run = SuiteRun(await box.run(Job(command, timeout, env=env)), driven=driven)
        await in_thread(_read, box, run, pristine, testing, canary)
        await in_thread(_look_for_edits, box, run, pristine.tests | scripts)
    run.installed, run.scripts_planted = installed, bool(scripts)
    return run


def _scripts(pristine: Pristine, testing: Testing, canary: str) -> Tree:
    """A runner that stops at the first failure would get no further than a planted test."""
    settings = pristine.original.where(is_configuration).files.values()
    texts = [file.content.decode(errors="replace") for file in settings]
    package = runner_settings("package.json", pristine.original.files.get("package.json")) or {}
    runs_a_script = re.search(r"\b(npm|pnpm|yarn)\b", testing.test or "")
    texts += [str(value) for key, value in package.items() if key != "scripts" or runs_a_script]
    if any(map(_STOPS_AT_A_FAILURE.search, (testing.test or "", *texts))):
        return Tree()
    return planted_in_scripts(pristine.tests, canary)


def _lay_tests(
    box: Box, pristine: Pristine, testing: Testing, laid: Changes, scripts: Tree
) -> None:
    barred = laid.keys() - pristine.allowed(laid).keys()
    files = BoxFiles(box)
    files.write({path: pristine.original.files.get(path) for path in barred})
    files.write(pristine.tests.changes | scripts.changes)
    files.write(dict.fromkeys(_named_reports(box, testing)))
    write_files(box.out, dict.fromkeys(path for path, _ in list_files(box.out)))
    (box.given / JEST_REPORTER.name).write_bytes(JEST_REPORTER.read_bytes())


def _command(box: Box, pristine: Pristine, testing: Testing, laid: Changes) -> list[str]:
    report = box.inside(box.out / "junit.xml")
    driver = [box.inside(box.given / DRIVER)]
    # pytest would run a script that the agent left, such as quick_test.py, and end when it does.
    added = laid.keys() - set(pristine.paths)
    driver += [f"--ignore={path}" for path in sorted(added) if path.endswith("_test.py")]
    if script := testing.test:
        if own := _pytest_alone(box, testing):
            script = f"{own['variables']}{own['python'] or 'python'} {shlex.join(driver)}"
            script += own["rest"]
        else:
            script = ON_PYTHONPATH + script.replace(
                "{given}/", f"{shlex.quote(box.inside(box.given))}/"
            )
        return ["sh", "-c", script.replace("{report}", shlex.quote(report))]
    files = (pristine.original | pristine.tests).files.values()
    unused = [
        f"-pno:{name}"
        for name, library in (_stray_plugins() if box.project is None else ())
        if not any(library in file.content for file in files)
    ]
    return ["env", "python", *driver, f"--junitxml={report}", *unused]


def _pytest_alone(box: Box, testing: Testing) -> re.Match[str] | None:
    """Such a command gets the canary too. In an image, `pytest` may belong to any Python."""
    found = _PYTEST_ALONE.fullmatch((testing.test or "").strip())
    return found if found and (found["python"] or not box.image) else None


@cache
def _stray_plugins() -> list[tuple[str, bytes]]:
    """Those that came along with some library. Loading them all doubles a short run."""
    return [
        (point.name, point.dist.name.replace("-", "_").encode())
        for point in entry_points(group="pytest11")
        if point.dist and "pytest" not in point.dist.name.lower()
    ]


def _named_reports(box: Box, testing: Testing) -> list[str]:
    if not testing.report:
        return []
    pattern = testing.report.removeprefix("./").replace("**/", "*")
    return [path for path, _ in BoxFiles(box).list() if fnmatchcase(path, pattern)]


def _read(box: Box, run: SuiteRun, pristine: Pristine, testing: Testing, canary: str) -> None:
    finished = run.finished
    if finished.limit:
        run.broke = f"the test run was stopped ({finished.limit})"
        return
    if testing.report:
        found = [BoxFiles(box).read(path, MAX_REPORT) for path in _named_reports(box, testing)]
    else:
        found = [read_file(box.out, path, MAX_REPORT) for path, _ in list_files(box.out)]
    reports = (file.content for file in found if file)
    try:
        run.outcomes = read_outcomes(reports, pristine.paths, box.inside(box.workspace))
    except ValueError as error:
        run.broke = str(error)
        return
    # pytest exits with 1 where tests fail, and with more where it did not get through them.
    if not run.outcomes or (run.driven and finished.status not in (0, 1)):
        run.broke = (
            f"the test run ended early, with status {finished.status}: {explained(finished)}"
        )
        return
    sung = {run.outcomes.pop(name).state for name in list(run.outcomes) if name.endswith(canary)}
    run.planted = "failed" in sung
    if "passed" in sung:
        run.forged = NOT_SEEN_TO_FAIL


def _look_for_edits(box: Box, run: SuiteRun, tests: Tree) -> None:
    files = BoxFiles(box)
    for path, file in tests.files.items() if run.outcomes else ():
        if is_test_code(path) and files.read(path, len(file.content)) != file:
            run.forged = f"{path} was changed while the tests ran"
