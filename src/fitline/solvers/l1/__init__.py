"""Solvers for an L1 penalty or bounds: proximal Newton steps, found by coordinate descent."""
