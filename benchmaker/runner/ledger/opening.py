"""An open ledger, and what is wrong where one cannot be opened."""

import asyncio
import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator
from collections.abc import Set as AbstractSet
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from benchmaker import saving
from benchmaker.errors import BadInput
from benchmaker.runner.ledger.attempts import Attempts, Batches
from benchmaker.runner.ledger.results import Results
from benchmaker.runner.ledger.schema import BATCHES, FORMAT, MIGRATIONS, SORTED
from benchmaker.runner.ledger.scores import Judgments, Scores
from benchmaker.runner.ledger.trials import Conditions, Tasks, Trials

FILE = "ledger.sqlite"
OWNER_WAIT = 4  # seconds; an owner that was just killed needs a moment to let go

Value = TypeVar("Value")


class Ledger(sqlite3.Connection):
    """A change is saved as it is made, unless it is inside `together`."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.tasks, self.conditions = Tasks(self), Conditions(self)
        self.trials, self.attempts = Trials(self), Attempts(self)
        self.scores, self.judgments = Scores(self), Judgments(self)
        self.batches, self.results = Batches(self), Results(self)
        self._due: list[tuple[asyncio.Future[Any], Callable[..., Any], tuple[Any, ...]]] = []

    @contextmanager
    def together(self) -> Iterator[None]:
        """One transaction, or a part of one that is undone by itself if it fails."""
        self.execute("SAVEPOINT part")
        try:
            yield
        except BaseException:
            if self.in_transaction:  # a full disk has rolled it back already
                self.execute("ROLLBACK TO part")
            raise
        finally:
            if self.in_transaction:
                self.execute("RELEASE part")

    def commit_soon(self, write: Callable[..., Value], *arguments: Any) -> "asyncio.Future[Value]":
        """Done once the write is committed. It is made even if its caller is cancelled.

        The trials in flight share a commit, which costs more than what any one of them writes.
        """
        loop = asyncio.get_running_loop()
        if not self._due:
            loop.call_soon(self._commit_due)
        saved = loop.create_future()
        self._due.append((saved, write, arguments))
        return saved

    def _commit_due(self) -> None:
        due, self._due = self._due, []
        try:
            with self.together():
                values = [write(*arguments) for _, write, arguments in due]
        except Exception as error:
            for saved, _, _ in due:
                if not saved.cancelled():
                    saved.set_exception(error)
            return
        for (saved, _, _), value in zip(due, values, strict=True):
            if not saved.cancelled():
                saved.set_result(value)

    def copy_to(self, path: Path, **values: Any) -> None:
        """As it stands now, with these facts in place of its own."""
        with closing(sqlite3.connect(path, isolation_level=None, factory=Ledger)) as copy:
            self.backup(copy)
            copy.set(**values)

    def flush_to_disk(self) -> None:
        """A commit outlives a kill. After this it outlives a power cut too."""
        self.execute("PRAGMA wal_checkpoint(FULL)")

    def get(self, key: str, default: Any = None) -> Any:
        """A fact about the whole run, such as its name or baseline."""
        found = self.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else default

    def set(self, **values: Any) -> None:
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        self.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", rows)

    def adopt_sorting(self, other: "Ledger") -> None:
        """Take its findings on which statements demand nothing, unless they are known here."""
        rows = other.execute("SELECT key, value FROM meta WHERE key GLOB ?", (f"{SORTED}*",))
        self.executemany("INSERT OR IGNORE INTO meta VALUES (?, ?)", rows)

    def forget_sorting(self) -> None:
        self.execute("DELETE FROM meta WHERE key GLOB ?", (f"{SORTED}*",))

    def digest(self, but: Collection[str]) -> str:
        """A hash of all that it holds, without those facts."""
        found = sha256()
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite*'"
        for (table,) in self.execute(tables).fetchall():
            for row in self.execute(f'SELECT * FROM "{table}" ORDER BY 1, 2'):
                if table != "meta" or row[0] not in but:
                    found.update(repr(tuple(row)).encode(errors="replace"))
        return found.hexdigest()

    def burn(self, tasks: AbstractSet[str]) -> None:
        """Mark tasks that may no longer speak for others, here and in every later version."""
        if tasks:
            self.set(burned=sorted({*tasks, *self.get("burned", ())}))

    def disclose(self, note: str) -> None:
        """Add a sentence that every report of this run will carry."""
        self.set(notes=list(dict.fromkeys([*self.get("notes", []), note])))


@contextmanager
def owning(folder: Path) -> Iterator[Ledger]:
    """Open a run for writing, as its only owner."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".owner").acquire(timeout=OWNER_WAIT)
    except Timeout:
        raise BadInput(f"{folder}: another run is using it; wait, or use another --out.") from None
    except OSError as error:
        raise BadInput(f"{folder}: {error.strerror}; choose another --out.") from None
    with lock:
        if not (folder / FILE).exists():  # it appears whole, so a kill leaves none that is empty
            with closing(sqlite3.connect(":memory:")) as new:
                _migrate(new)
                saving.write(folder / FILE, new.serialize())
        with _connected(folder, "mode=rw") as ledger:
            ledger.execute("PRAGMA journal_mode = WAL")
            ledger.execute("PRAGMA synchronous = NORMAL")  # a commit outlives any kill
            if ledger.execute("SELECT 1 FROM sqlite_master").fetchone():
                _check(ledger, folder)
            _migrate(ledger)
            yield ledger


def _migrate(ledger: sqlite3.Connection) -> None:
    if steps := MIGRATIONS[_format(ledger) :]:
        ledger.executescript(f"BEGIN; {''.join(steps)} PRAGMA user_version = {FORMAT}; COMMIT;")


@contextmanager
def reading(folder: Path, *, checked: bool = True) -> Iterator[Ledger]:
    """Open a run for reading, as it stood at one moment, whether or not it is still going."""
    if not (folder / FILE).is_file():
        raise BadInput(f"{folder}: has no {FILE}, so it is not a run's folder.")
    # With no log beside it the file is whole, and opens even in a folder that is read-only.
    at_rest = not (folder / f"{FILE}-wal").exists() and not os.access(folder, os.W_OK)
    with _connected(folder, "immutable=1" if at_rest else "mode=rw") as ledger, ledger.together():
        if checked:
            _check(ledger, folder)
        if _format(ledger) == 1:  # reading changes no file, so it is not migrated
            ledger.execute(f"CREATE TEMP TABLE {BATCHES}")
        yield ledger


def benchmark_of(folder: Path) -> Path:
    """Where the run's benchmark was, as seen from the run."""
    with reading(folder, checked=False) as ledger:
        return (folder.resolve() / str(ledger.get("benchmark"))).resolve()


@contextmanager
def _connected(folder: Path, mode: str) -> Iterator[Ledger]:
    path = folder / FILE
    try:
        address = f"{path.resolve().as_uri()}?{mode}"
        connection = sqlite3.connect(address, 30, isolation_level=None, factory=Ledger, uri=True)
        with closing(connection):
            yield connection
    except sqlite3.DatabaseError as error:
        kind = getattr(error, "sqlite_errorname", "")
        if kind.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            fix = "free some disk space, and the same command goes on from where it stopped"
        elif kind.startswith(("SQLITE_READ", "SQLITE_CANTOPEN")):
            fix = "make its folder writable"
        else:
            fix = "it is damaged; restore it from a copy, or report on the trials.csv beside it"
        raise BadInput(f"{path}: {error}; {fix}.") from None


def _format(ledger: sqlite3.Connection) -> int:
    return int(ledger.execute("PRAGMA user_version").fetchone()[0])


def _check(ledger: Ledger, folder: Path) -> None:
    version = _format(ledger)
    saving.refuse_newer(folder, version, FORMAT)
    if version < 1 or ledger.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("it is not a whole ledger")
