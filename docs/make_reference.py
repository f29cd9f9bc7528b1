"""Write docs/reference.md from the signatures and docstrings of the public names."""

import inspect
from pathlib import Path

import fitline

HEAD = """# Reference

This page is made from the docstrings. `help()` also shows their examples. `**reading` stands for the
[options of reading](files.md#3-every-guess-has-an-option), and `**settings` for those and the
[parameters of a fit](estimators.md#parameters).
"""
ESTIMATORS = [name for name in fitline.__all__ if hasattr(getattr(fitline, name), "get_params")]


def call(name, function):
    """Return the name with its parameters, and their defaults but not their types."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def entry(name, member, with_parameters=True):
    text = (inspect.getdoc(member) or "").partition(">>>")[0]
    head = call(name, member) if callable(member) and with_parameters else name
    return f"- **`{head}`** {' '.join(text.split())}".rstrip()


def members(kind):
    found = inspect.getmembers(kind, lambda m: inspect.isfunction(m) or isinstance(m, property))
    return [
        entry(name, member)
        for name, member in found
        if not name.startswith("_")
        and member.__doc__
        and getattr(member, "fget", member).__module__.startswith("fitline")
    ]


def of_module(module):
    found = ((name, getattr(module, name)) for name in module.__all__)
    return [entry(name, member) for name, member in found if inspect.isfunction(member)]


def reference():
    own = set(members(fitline.Model))
    errors = [name for name in fitline.__all__ if name.endswith(("Error", "Warning"))]
    sections = {
        "Functions": of_module(fitline),
        "Model": members(fitline.Model),
        "Models": [
            entry("Models", fitline.Models, False) + " It predicts as a `Model` does.",
            *(line for line in members(fitline.Models) if line not in own),
        ],
        "Summary": members(fitline.Summary),
        "Estimators": [entry(name, getattr(fitline, name), False) for name in ESTIMATORS],
        "fitline.metrics": of_module(fitline.metrics),
        "fitline.plot": of_module(fitline.plot),
        "Errors and warnings": [entry(name, getattr(fitline, name), False) for name in errors],
    }
    return HEAD + "".join(
        f"\n## {title}\n\n" + "\n".join(lines) + "\n" for title, lines in sections.items()
    )


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), encoding="utf-8")
