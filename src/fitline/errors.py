"""The errors and warnings that fitline raises."""


class InputError(ValueError):
    """Bad data or settings. The message names the place, the cause and the way out."""


class DivergenceError(ArithmeticError):
    """A fixed learning rate made the loss grow without bound."""


class FitlineWarning(UserWarning):
    """The base of every fitline warning."""


class ConvergenceWarning(FitlineWarning):
    """The solver stopped before it reached the optimum."""


class CollinearityWarning(FitlineWarning):
    """Some columns are combinations of others, so the data cannot tell their effects apart."""


class SeparationWarning(FitlineWarning):
    """Some rows can be classified perfectly, so the likelihood has no maximum."""
