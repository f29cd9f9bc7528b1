"""Finds rows of totals by their numbers: the sums or the means of rows above them.

An ordinary cell may agree with such a statistic by chance, so each agreement earns a score, which
is minus the decimal logarithm of that chance. A row is left out if its cells' scores add up to
enough. Its label never counts.
"""
