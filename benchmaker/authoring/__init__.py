"""Making a benchmark: drafting, freezing, piloting and reviewing it."""
