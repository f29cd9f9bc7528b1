"""A likelihood fit, in four steps: prepare, check that a maximum exists, solve, and record."""
