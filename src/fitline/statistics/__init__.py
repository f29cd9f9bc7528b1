"""Statistics of the rows that merge across blocks."""
