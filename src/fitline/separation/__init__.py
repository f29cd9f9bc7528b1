"""Whether a likelihood has a maximum, and what to do where it has none.

It has none when the scores can move for ever in some direction that takes some rows towards
certainty and no row away from it (Albert and Anderson, 1984). docs/methods.md has the arguments.
"""
