"""promptfoo's files."""
