"""The errors and warnings that fitline raises."""

import os
import sys
import warnings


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
    """Some rows can be predicted perfectly, so the likelihood has no maximum."""


def warn(text: str, category: type[Warning]) -> None:
    """Warn at the line of the user's own code that called fitline."""
    package, level = os.path.dirname(__file__) + os.sep, 1
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)
