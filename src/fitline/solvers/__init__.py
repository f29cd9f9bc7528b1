"""Solvers take steps; the driver decides when to stop."""
