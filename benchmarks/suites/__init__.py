"""The cases, by suite."""

from benchmarks.suites import core

SUITES = {"core": core.CASES}
