"""Files and data frames in, a model out."""

from fitline.model.fitting import compare, fit
from fitline.model.model import Evaluation, Model

__all__ = ["Evaluation", "Model", "compare", "fit"]
