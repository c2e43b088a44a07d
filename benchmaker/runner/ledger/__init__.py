"""The SQLite file that is a run's only truth: everything else in the folder is derived from it.

Only this package speaks SQL. Each of its modules keeps a table or two.
"""

from benchmaker.runner.ledger.opening import FILE, Ledger, owning, reading
from benchmaker.runner.ledger.schema import FORMAT, now

__all__ = ["FILE", "FORMAT", "Ledger", "now", "owning", "reading"]
