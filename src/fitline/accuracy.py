"""The constants that decide what an answer is: how many digits it has, and what counts as zero.

Constants that change only the speed stand in `fitting/plan.py`, or beside their code and marked so.
"""

# Size. Small data is taken to rounding, since that costs nothing there. docs/accuracy.md gives the
# promise for each size.

# Least squares and standard errors keep 12 to 13 digits up to this many values, and 8 to 11 past it.
SMALL_CELLS = 1 << 18
# A likelihood is maximised to rounding below the first of these numbers of rows, to six digits
# below the second, and past that to a share of a standard error.
SMALL_ROWS, LARGE_ROWS = 10_000, 100_000
# A fit also counts as large from this many rows times coefficients.
LARGE_PRODUCT = 30_000_000
# That share: half of the hundredth that is promised, in any direction.
STANDARD_ERRORS = 0.005
# A large fit is also taken to within this share of its loss. A penalised fit to float32 data, which
# has only seven digits itself, is taken to within the second share.
LARGE_EXCESS, SINGLE_PRECISION_EXCESS = 3e-7, 5e-6
# The most coefficients that get a dense Gram or Hessian, and with it standard errors and the checks
# for dependence and separation. Such a matrix takes 135 MB, and a second to factor.
WIDEST = 4100


def is_small(n_rows: int, n_columns: int) -> bool:
    return n_rows * max(n_columns, 8) < SMALL_CELLS


# Stopping

# A tenth of the five digits that a named solver promises. Newton's last step then gives twelve.
TOL = 1e-6
# sgd aims for a loss within this share of the minimum; digits of coefficients are beyond it.
SGD_TOL = 1e-4
# Fits on folds only rank the penalties. With their last step, this leaves them about five digits.
FOLD_TOL = 1e-4
# So does a loss that is within this share of its minimum.
FOLD_EXCESS = 1e-10

# Dependence

# A column depends on others if all but this share of it is explained. R's rule is 1e-7, which
# drops a column of NIST's Filip (5e-8); values rounded to 15 digits stay far below it.
DEPENDENT = 1e-10
# A column with less than this share unexplained is also dependent if its own rounding is the rest.
NEARLY_DEPENDENT = 0.02

# Condition numbers of the standardised Gram, above which another method takes over

# The normal equations are refined on the rows: above the first for small data, else the second.
WORTH_REFINING_SMALL, WORTH_REFINING_LARGE = 2e3, 1e5
# The information is computed again on uncorrelated columns, for small and for large data.
WORST_INFORMATION_SMALL, WORST_INFORMATION_LARGE = 1e4, 1e8
# Newton's method works on uncorrelated columns.
WORST_HESSIAN = 1e7
# An iterative solver reads the rows, since the Gram would leave it fewer than eight digits.
WORST_QUADRATIC = 1e8
# The Gram's factor is too poor to refine with, and QR takes over.
WORST_GRAM = 1e10
