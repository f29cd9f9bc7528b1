"""Fits with absorbed effects: a term for each of very many levels, which are never columns of X."""
