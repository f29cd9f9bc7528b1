"""From a formula and typed columns to the rows of a model matrix."""
