"""The stated limits on tables and formulas. Each lies above what users bring."""

MAX_COLUMNS = 200_000  # after one-hot coding
MAX_CLASSES = 1_000
MAX_COEFFICIENTS = 2_000_000  # columns times classes; each is a term of the summary

MAX_FORMULA_LENGTH = 50_000  # characters
MAX_TERMS = 5_000  # after * and . are multiplied out
MAX_ORDER = 8  # factors in one interaction
MAX_NESTING = 100  # brackets, or operations inside one call
MAX_DEGREE = 20  # of poly and bs
MAX_KNOTS = 100  # interior knots of one spline
