"""Lets skl2onnx convert the estimators, with the inputs and outputs that scikit-learn's have.

skl2onnx is optional, so each function imports what it needs of it.
"""

from typing import Any

import numpy as np

from fitline.errors import InputError
from fitline.families.family import Family

_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "output_class_labels": [False, True],
    "raw_scores": [True, False],
}


def register(kind: type, is_classifier: bool) -> None:
    from skl2onnx import update_registered_converter
    from skl2onnx.common import shape_calculator

    alias = f"Fitline{kind.__name__}"
    if is_classifier:
        shapes, options = (
            shape_calculator.calculate_linear_classifier_output_shapes,
            _CLASSIFIER_OPTIONS,
        )
        update_registered_converter(kind, alias, shapes, _convert_classifier, options=options)
    else:
        shapes = shape_calculator.calculate_linear_regressor_output_shapes
        update_registered_converter(kind, alias, shapes, _convert_regressor)


class _Graph:
    """Makes nodes and constants, in double precision for a double input and otherwise in single."""

    def __init__(self, operator: Any, container: Any) -> None:
        from skl2onnx.common.data_types import DoubleTensorType

        self.input, self.opset = operator.inputs[0], container.target_opset
        self.dtype = np.float64 if isinstance(self.input.type, DoubleTensorType) else np.float32

    def __call__(self, name: str, *inputs: Any, **attributes: Any) -> Any:
        from skl2onnx.algebra import onnx_ops

        return getattr(onnx_ops, f"Onnx{name}")(*inputs, op_version=self.opset, **attributes)

    def constant(self, values: Any) -> Any:
        return np.array(values, self.dtype, ndmin=1)

    def scores(self, coef: Any, intercept: Any) -> Any:
        """Return the linear predictor, of shape (n, K)."""
        X = self("Cast", self.input, to=self.dtype)
        return self("Add", self("MatMul", X, self.constant(coef.T)), self.constant(intercept))

    def mean(self, family: Family, eta: Any) -> Any:
        """Return the inverse link of the scores."""
        one, half = self.constant(1), self.constant(0.5)
        match link := getattr(getattr(family, "link", None), "name", "identity"):
            case "identity":
                return eta
            case "log":
                return self("Exp", eta)
            case "logit":
                return self("Sigmoid", eta)
            case "cloglog":
                return self("Sub", one, self("Exp", self("Neg", self("Exp", eta))))
            case "probit":  # ONNX Runtime has Erf only in single precision
                z = self("Cast", self("Mul", eta, self.constant(0.5**0.5)), to=np.float32)
                return self(
                    "Mul", half, self("Add", one, self("Cast", self("Erf", z), to=self.dtype))
                )
        raise InputError(f"The link {link!r} cannot be converted to ONNX.")

    def probabilities(self, family: Family, eta: Any) -> Any:
        """Return each class's probability, of shape (n, classes)."""
        if family.shift_invariant:
            return self("Softmax", eta, axis=1)
        if hasattr(family, "link"):
            up_to_each = self("Sub", self.constant(1), self.mean(family, eta))
        else:  # ordered classes
            cuts = self.constant([0.0, *family.own_parameters])
            up_to_each = self("Sigmoid", self("Sub", cuts, eta))
        # A class has the difference of two cumulative probabilities, of which the last is 1.
        count = family.response.n_classes
        differences = self.constant(np.eye(count - 1, count) - np.eye(count - 1, count, 1))
        last = self.constant(np.eye(count)[-1])
        return self("Add", self("MatMul", up_to_each, differences), last)


def _convert_regressor(scope: Any, operator: Any, container: Any) -> None:
    family, coef, intercept, _ = operator.raw_operator._predictor()
    graph = _Graph(operator, container)
    mean = graph.mean(family, graph.scores(coef, intercept))
    graph("Identity", mean, output_names=operator.outputs[:1]).add_to(scope, container)


def _convert_classifier(scope: Any, operator: Any, container: Any) -> None:
    from skl2onnx.common.utils_classifier import get_label_classes

    model, graph = operator.raw_operator, _Graph(operator, container)
    if getattr(model, "_multilabel", False):
        raise InputError("A multilabel model cannot be converted to ONNX. Fit one for each label.")
    family, coef, intercept, threshold = model._predictor()
    classes, eta = get_label_classes(scope, model), graph.scores(coef, intercept)
    by_class = graph("Mul", eta, graph.constant([-1, 1])) if len(classes) == 2 else eta
    shown = ranked = graph.probabilities(family, eta) if family.response.n_classes else by_class
    if threshold != 0.5 and len(classes) == 2:
        ranked = graph("Sub", shown, graph.constant([1 - threshold, threshold]))
    if container.get_options(model, {"raw_scores": False})["raw_scores"]:
        shown = by_class
    is_text = all(isinstance(label, str) for label in classes)
    labels = np.array(classes, str if is_text else np.int64)
    label = graph("Gather", labels, graph("ArgMax", ranked, axis=1, keepdims=0))
    graph("Identity", label, output_names=operator.outputs[:1]).add_to(scope, container)
    graph("Identity", shown, output_names=operator.outputs[1:2]).add_to(scope, container)
