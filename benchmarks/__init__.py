"""Time fitline beside its peers, to the same objective value: `python -m benchmarks --help`."""
