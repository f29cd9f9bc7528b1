"""The ratios as bars."""

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from benchmarks.report import fastest_peer, ratio

TWICE, LESS = "#2a6fb0", "#e08a1e"


def draw(results: list[dict], path: str) -> None:
    results = [result for result in results if ratio(result, fastest_peer(result))]
    if not results:
        raise SystemExit("There is nothing to draw: no case has both fitline's time and a peer's.")
    figure = Figure(figsize=(9, 1.5 + 0.32 * len(results)), layout="constrained")
    ax = figure.subplots()
    legend = {}
    for at, result in enumerate(results):
        peer = fastest_peer(result)
        times = ratio(result, peer)
        label, colour = ("twice as fast, or more", TWICE) if times >= 2 else ("less", LESS)
        # Bars start at 1, a tie, so that a loss points left.
        legend[label] = ax.barh(at, times - 1, left=1, height=0.62, color=colour)
        text = f"{'> ' if peer['status'] == 'stopped' else ''}{times:.1f}×  {peer['library']}"
        place = {"xycoords": ax.get_yaxis_transform(), "va": "center", "fontsize": 9}
        ax.annotate(text, (1.01, at), **place)
    ax.set_yticks(range(len(results)), [result["work"] for result in results])
    ax.set(xscale="log", ylim=(len(results) - 0.4, -0.6))
    ax.set_xlabel("times faster than the fastest peer, to the same answer")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.axvline(1, color="0.3", linewidth=0.8)
    ax.grid(axis="x", color="0.9")
    ax.set_axisbelow(True)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=130)
