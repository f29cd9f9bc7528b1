"""A model's prediction outside the general route: in SQL, in ONNX, and for plain records.

`description` writes the prediction once, as a graph. `sql`, `onnx_model` and `closures` each carry
out the graph's few operations, and know nothing of regression.
"""
