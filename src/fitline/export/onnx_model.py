"""A description as an ONNX model, in double precision. Every node has the shape (n,) or (1,)."""

import json
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from fitline import __version__
from fitline.export.description import Description, as_unicode, fresh_names
from fitline.export.inputs import InputColumn
from fitline.graph import Node, in_order
from fitline.reading.labels import label_array

# The first with StringSplit, and with doubles as the keys of a LabelEncoder.
_OPSETS, _IR_VERSION = {"": 20, "ai.onnx.ml": 4}, 9
_OPERATORS = {
    "+": "Add",
    "-": "Sub",
    "*": "Mul",
    "/": "Div",
    "divide": "Div",
    "negate": "Neg",
    "**": "Pow",
    "<": "Less",
    "<=": "LessOrEqual",
    "==": "Equal",
    **{name: name.title() for name in ("max", "log", "exp", "sqrt", "abs", "floor", "sin", "cos")},
}
# A string tensor has no gaps. ONNX Runtime's Python interface turns those of pandas into these.
_PYTHON_GAPS = ("None", "nan", "<NA>", "NaT")
_DECIMAL = r"[+-]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][+-]?\d\d?)?"


@as_unicode()
def onnx_model(description: Description) -> onnx.ModelProto:
    columns, classes = description.columns, description.classes
    names = description.output_names(["prediction", "probabilities"][: 1 + bool(classes)])
    probabilities = description.probabilities if classes else ()
    builder = _Builder(list(columns))
    prediction, *by_class = builder.add([description.prediction, *probabilities])
    rows, kind = "n" if columns else 1, TensorProto.DOUBLE
    if classes:
        prediction, kind = builder.labels(prediction, classes)
    builder.nodes.append(helper.make_node("Identity", [prediction], names[:1]))
    outputs = [helper.make_tensor_value_info(names[0], kind, [rows])]
    if classes:
        builder.nodes.append(helper.make_node("Identity", [builder.stacked(*by_class)], names[1:]))
        outputs += [
            helper.make_tensor_value_info(names[1], TensorProto.DOUBLE, [rows, len(classes)])
        ]
    inputs = [
        helper.make_tensor_value_info(
            name, TensorProto.STRING if column.is_text else TensorProto.DOUBLE, [rows]
        )
        for name, column in columns.items()
    ]
    model = helper.make_model(
        helper.make_graph(builder.nodes, "fitline", inputs, outputs, builder.constants),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
        ir_version=_IR_VERSION,
        producer_name="fitline",
        producer_version=__version__,
    )
    if classes:
        helper.set_model_props(model, {"classes": json.dumps(classes, ensure_ascii=False)})
    return model


class _Builder:
    """Collects ONNX nodes. Each method returns the name of its result."""

    def __init__(self, inputs: Sequence[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._fresh = fresh_names(inputs)
        self.stacked, self._column = cache(self._stack), cache(self._as_column)
        self._number, self._index = cache(self._constant), cache(self._integer)

    def add(self, outputs: Sequence[Node]) -> list[str]:
        names: dict[Node, str] = {}
        for node in in_order(outputs):
            names[node] = self._translate(node, [names[argument] for argument in node.arguments])
        return [names[node] for node in outputs]

    def labels(self, code: str, classes: Sequence[Any]) -> tuple[str, Any]:
        """Return the class at a position, and its type. A row without one has "" or NaN."""
        at = self._op("Where", self._op("IsNaN", code), self._number(len(classes)), code)
        at = self._op("Cast", at, to=TensorProto.INT64)
        if label_array(classes).dtype == object:
            texts = self._constant([*map(str, classes), ""], object)
            return self._op("Gather", texts, at), TensorProto.STRING
        return self._op("Gather", self._constant([*classes, math.nan]), at), TensorProto.DOUBLE

    def _op(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name := self._fresh()], **attributes))
        return name

    def _constant(self, values: Any, dtype: Any = float) -> str:
        self.constants.append(
            numpy_helper.from_array(np.array(values, dtype, ndmin=1), self._fresh())
        )
        return self.constants[-1].name

    def _integer(self, value: int) -> str:
        return self._constant(value, np.int64)

    def _as_column(self, name: str) -> str:
        return self._op("Unsqueeze", name, self._index(1))

    def _stack(self, *names: str) -> str:
        return self._op("Concat", *map(self._column, names), axis=1)

    def _translate(self, node: Node, arguments: list[str]) -> str:
        op = self._op
        match node.operation:
            case "cell":
                return self._cell(node.value)
            case "number":
                return self._number(node.value)
            case "dot":
                products = op("MatMul", self.stacked(*arguments), self._constant(node.value[1:]))
                return op("Add", products, self._number(node.value[0]))
            case "cases":
                result = arguments[-1]
                for k in reversed(range(0, len(arguments) - 1, 2)):
                    result = op("Where", arguments[k], arguments[k + 1], result)
                return result
            case "position":
                return self._position(node, arguments[0])
            case "take":
                return op("Gather", self._constant(node.value), arguments[0])
            case "match":
                x, *candidates = arguments
                equal = op("Equal", self.stacked(*candidates), self._column(x))
                first = op("ArgMax", op("Cast", equal, to=TensorProto.FLOAT), axis=1, keepdims=0)
                return op("Where", op("IsNaN", x), x, op("Cast", first, to=TensorProto.DOUBLE))
            case "same":
                as_numbers = op("Equal", *map(self._spelled_number, arguments))
                return op(
                    "Cast", op("Or", op("Equal", *arguments), as_numbers), to=TensorProto.DOUBLE
                )
        return op(_OPERATORS[node.operation], *arguments)

    def _cell(self, column: InputColumn) -> str:
        """Trim text. A split into one piece does so, and has no columns unless some cell is filled."""
        if not column.is_text:
            return column.name
        padded = self._op("Concat", self._constant(["x"], object), column.name, axis=0)
        pieces, counts = self._fresh(), self._fresh()
        self.nodes.append(helper.make_node("StringSplit", [padded], [pieces, counts], maxsplit=0))
        flat = self._op("Reshape", pieces, self._index(-1))
        return self._op("Slice", flat, self._index(1), self._index(2**63 - 1))

    def _spelled_number(self, text: str) -> str:
        is_number = self._op("RegexFullMatch", text, pattern=_DECIMAL)
        safe = self._op("Where", is_number, text, self._constant(["NaN"], object))
        return self._op("Cast", safe, to=TensorProto.DOUBLE)

    def _position(self, node: Node, key: str) -> str:
        [argument], other = node.arguments, len(node.value.keys)
        positions = dict(node.value.positions)
        if is_text := argument.operation == "cell" and argument.value.is_text:
            positions = dict.fromkeys(_PYTHON_GAPS, other + 1) | positions
            positions |= dict.fromkeys(sorted(argument.value.missing.among_labels), other + 1)
        else:
            positions[math.nan] = other + 1
        return self._op(
            "LabelEncoder",
            key,
            domain="ai.onnx.ml",
            keys_tensor=numpy_helper.from_array(
                np.array([*positions], object if is_text else float)
            ),
            values_tensor=numpy_helper.from_array(np.array([*positions.values()], np.int64)),
            default_tensor=numpy_helper.from_array(np.array([other], np.int64)),
        )
