"""What all pictures share: colours, axes, clouds of points, and users' text drawn as it is.

Everything is set on the artists themselves, so matplotlib's global settings stay the user's.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, TypeAlias

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from fitline.errors import InputError
from fitline.language import translated
from fitline.linalg.arrays import Array
from fitline.plot.fonts import fallback_families
from fitline.text import printable, width

Entries: TypeAlias = Sequence[tuple[Any, str]]  # of a legend: an artist, and its label

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31")
BLUE, RED, GREY = PALETTE[0], PALETTE[1], "#7a7a7a"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": "--"}
SIZE = (5.6, 4.0)  # inches

# More points than this hide each other, so they are counted in cells or sampled.
MOST_POINTS = 10_000
# More points than this go into a vector file as one image, which keeps the file small.
MOST_VECTOR_POINTS = 400


def literal() -> dict[str, Any]:
    """Return the text properties under which `$` is a dollar sign and Chinese has glyphs."""
    families = [*mpl.rcParams["font.family"], *fallback_families()]
    return {"fontfamily": families, "parse_math": False, "usetex": False}


def short(name: object, most: int = 36) -> str:
    """Return a name on one line, cut in the middle if it is wider than `most` letters."""
    whole = printable(name)
    if width(whole) <= most:
        return whole
    kept = max(2, (most - 1) * len(whole) // width(whole))
    return f"{whole[: kept - kept // 2]}…{whole[-(kept // 2) :]}"


def short_names(names: Iterable[object], most: int) -> list[str]:
    """Return `short` of each name. Those that it would make alike keep the part that differs."""
    wholes = list(map(translated, names))
    alike = defaultdict(set)
    for whole in wholes:
        alike[short(whole, most)].add(whole)

    def telling(whole: str) -> str:
        if len(twins := alike[short(whole, most)]) == 1:
            return short(whole, most)
        shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*twins, strict=False))
        start = max(3, len(list(shared)) - 3)
        return short(f"{whole[:3]}…{whole[start:]}", most)

    return list(map(telling, wholes))


def axes_or_new(ax: Axes | None, **options: Any) -> Any:
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise InputError(f"ax must be one matplotlib axes, not {type(ax).__name__}.")
    from matplotlib import pyplot  # so that notebooks and pyplot.show() find the figure

    return pyplot.figure(figsize=SIZE, layout="constrained").add_subplot(**options)


def finish(ax: Axes, title: str, x: str, y: str, grid: Any = "both", key: Entries = ()) -> Axes:
    """Name the picture and its axes, and quieten the frame.

    `key` is a legend in one line above the frame, where it hides no outlier.
    """
    text = literal()
    key_above(ax, key, len(key))
    write_title(ax, short(title, 48), pad=20 if key else 6)
    ax.set_xlabel(short(x, 52), **text)
    ax.set_ylabel(short(y, 38), **text)
    if ax.name != "3d":
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
        if grid:
            ax.grid(axis=grid, color="#e8e8e8", linewidth=0.7)
    return ax


def write_title(ax: Axes, title: str, pad: int) -> None:
    # Without y, matplotlib measures the whole axes at each drawing to find the title's place.
    ax.set_title(title, loc="left", fontsize=11, pad=pad, y=1.0, **literal())


def key_above(ax: Axes, key: Entries, n_columns: int) -> None:
    tight = {"borderaxespad": 0.1, "columnspacing": 1.2, "handlelength": 1.5, "handletextpad": 0.5}
    legend(
        ax, key, loc="lower left", bbox_to_anchor=(0, 1), ncols=n_columns, labelspacing=0.4, **tight
    )


def legend(ax: Axes, entries: Entries, **options: Any) -> None:
    if not entries:
        return
    handles = [handle for handle, _ in entries]
    # Labels are set afterwards, since matplotlib hides those that begin with an underscore.
    box = ax.legend(handles, ["-"] * len(handles), fontsize=8.5, edgecolor="none", **options)
    text = literal()
    for shown, (_, label) in zip(box.get_texts(), entries, strict=True):
        shown.set(text=printable(label), **text)


def colours(count: int) -> list[Any]:
    if count <= len(PALETTE):
        return list(PALETTE[:count])
    if count <= 20:  # the strong shades first, and then their pale partners
        return list(mpl.colormaps["tab20"](np.r_[0:20:2, 1:20:2][:count]))
    return list(mpl.colormaps["turbo"](np.linspace(0.05, 0.95, count)))


def sample(n_rows: int, most: int) -> Array:
    """Return the rows to draw, in a seeded random order so that no class covers another."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False)


def dots(count: int) -> dict[str, Any]:
    """Return options for `scatter`: the more points, the smaller and fainter each is."""
    crowding = max(1.0, count / 150) ** 0.35
    return {
        "s": 24 / crowding,
        "alpha": max(0.3, 0.8 / crowding),
        "linewidths": 0,
        "rasterized": count > MOST_VECTOR_POINTS,
    }


def cloud(ax: Axes, x: Array, y: Array) -> None:
    """Draw points, or for very many their density, in which a lone outlier still shows."""
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", nbins=5)  # or prices of six digits would run together
    if len(x) <= MOST_POINTS:
        ax.scatter(x, y, color=BLUE, **dots(len(x)))
        return
    shades = LinearSegmentedColormap.from_list("density", ["#93c2de", BLUE, "#06304a"])
    scale: Any = ax.get_xscale()
    ax.hexbin(
        x,
        y,
        xscale=scale,
        gridsize=90,
        bins="log",
        mincnt=1,
        cmap=shades,
        linewidths=0.1,
        rasterized=True,
    )


def span(values: Array, count: int, margin: float = 0.0) -> Array:
    """Return evenly spaced values over the range of these, and a share of it beyond each end."""
    low, high = float(values.min()), float(values.max())
    extra = margin * (high - low) if high > low else 0.05 * abs(high) or 0.5
    return np.linspace(low - extra, high + extra, count)
