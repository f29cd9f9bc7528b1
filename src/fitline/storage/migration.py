"""Brings the JSON of an older model file up to the present version, one version at a time."""

from typing import Any


def migrate(record: Any, version: int) -> None:
    """Change the file's `model` or `estimator` in place."""
    for step in (_from_version_1,)[version - 1 :]:
        step(record)


def _from_version_1(record: Any) -> None:
    """Version 1 knew the kinds "linear" and "logistic", and told the rest by the shape of `coef`."""
    fitted = record["fitted"]
    kind, n_scores = fitted.pop("kind"), fitted["coef"]["array"]["shape"][0]
    of_classes = {"name": "softmax", "n_classes": n_scores} if n_scores > 1 else {"name": "binary"}
    fitted["family"] = {
        "linear": {"name": "gaussian", "targets": n_scores},
        "logistic": of_classes,
    }[kind]
    if summary := record.get("summary"):
        del summary["kind"]
        summary["family"] = fitted["family"]
        if uncertainty := summary.get("uncertainty"):
            count = int(fitted["fit_intercept"])
            array = {"dtype": "float64", "shape": [count, 1], "order": "C", "values": [1.0] * count}
            uncertainty["first_terms"] = {"array": array}
    if encoding := record.get("encoding"):
        encoding["cluster"] = [] if encoding["cluster"] is None else [encoding["cluster"]]
        encoding["conventions"] = {
            key: encoding.pop(key) for key in ("dates", "units") if key in encoding
        }
