"""The kinds of model. Each is one `Family`, in a file of its own."""

import dataclasses
from typing import Any

from fitline.errors import InputError
from fitline.families.binomial import Binary, Binomial
from fitline.families.family import Family, Method
from fitline.families.gaussian import Gaussian
from fitline.families.links import LINKS
from fitline.families.negative_binomial import NegativeBinomial
from fitline.families.ordinal import Ordinal
from fitline.families.poisson import Poisson
from fitline.families.quantile import Quantile
from fitline.families.softmax import Softmax
from fitline.families.tweedie import Gamma, Tweedie
from fitline.text import listing

__all__ = ["FAMILIES", "KINDS", "OPTIONS", "Family", "Method", "family_of"]

# By the names that model files know them by.
FAMILIES: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "binary": Binary,
    "softmax": Softmax,
    "binomial": Binomial,
    "poisson": Poisson,
    "negative_binomial": NegativeBinomial,
    "gamma": Gamma,
    "tweedie": Tweedie,
    "ordinal": Ordinal,
    "quantile": Quantile,
}
KINDS = tuple(dict.fromkeys(family.kind for family in FAMILIES.values()))
# The options that users give a family, each with the kind that it implies.
OPTIONS = {"link": "logistic", "power": "tweedie", "quantile": "quantile"}


def family_of(kind: str, n_classes: int = 0, **options: Any) -> Family:
    """Return the family of this kind, for a target of so many classes: none, for amounts."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"kind must be one of {listing(KINDS)}, not {kind!r}.")
    chosen: Any = next(family for family in FAMILIES.values() if family.kind == kind)
    if chosen is Binary and n_classes != 2:
        chosen = Softmax if n_classes else Binomial
    fields = {field.name for field in dataclasses.fields(chosen) if field.init}
    given = {name: value for name, value in options.items() if value is not None}
    if chosen in (Softmax, Ordinal) and given.pop("link", "logit") != "logit":
        raise InputError("Ordered classes, and three or more classes, have only link='logit'.")
    if name := min(given.keys() - fields, default=None):
        raise InputError(f"{name} belongs to kind={OPTIONS[name]!r}, and this fit is {kind}.")
    if "link" in given:
        names = [link.name for link in chosen.links]
        if given["link"] not in names:
            raise InputError(f"A {kind} fit has the links {listing(names)}, not {given['link']!r}.")
        given["link"] = LINKS[given["link"]]
    if "n_classes" in fields:
        given["n_classes"] = n_classes
    return chosen(**given)
