"""What a column's cells mean.

`parsing` reads a block of cells in each way that they allow, and decides nothing. The signs that
it finds add up to a column's `evidence`, and `decisions` goes by the evidence alone. So no
decision depends on the order of the rows, or on where the blocks begin.
"""
