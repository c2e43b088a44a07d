"""`claude plugin eval`: its cases as tasks, and its results."""
