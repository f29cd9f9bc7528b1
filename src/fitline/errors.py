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
    """The solver stopped before it reached the optimum.

    Once scikit-learn is in use, this is also its ConvergenceWarning, so that its filters apply.
    """


class CollinearityWarning(FitlineWarning):
    """Some columns are combinations of others, so the data cannot tell their effects apart."""


class SeparationWarning(FitlineWarning):
    """Some rows can be predicted perfectly, so the likelihood has no maximum."""


def join_scikit_learns_warning() -> None:
    """Derive our ConvergenceWarning from scikit-learn's, if the program has imported that.

    It cannot be a base from the start, since scikit-learn takes a second to import.
    """
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "ConvergenceWarning", None)
    if theirs is not None and not issubclass(ConvergenceWarning, theirs):
        ConvergenceWarning.__bases__ = (FitlineWarning, theirs)


def warn(text: str, category: type[Warning]) -> None:
    """Warn at the line of the user's own code that called fitline."""
    join_scikit_learns_warning()
    package, level = os.path.dirname(__file__) + os.sep, 1
    frame = sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)
