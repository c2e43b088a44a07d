"""skill-creator's `evals.json` as tasks, and its workspaces as results."""
