"""Results as Markdown."""

import os
import platform
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

COLUMNS = (
    *("work", "rows × columns", "fitline, s", "first call, s", "MB"),
    *("fastest peer", "its time, s", "its first call, s", "its MB", "ratio", "target", "gap"),
)


def machine() -> str:
    processor = platform.machine()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    stack = ", ".join(f"{name} {metadata.version(name)}" for name in ("numpy", "scipy", "numba"))
    python = f"Python {platform.python_version()}"
    return f"{processor}, {cores} cores, {platform.system()}; {python}, {stack}"


def fastest_peer(result: dict) -> dict | None:
    """The fastest to reach the optimum; failing that, of those stopped, or of those short of it."""
    order = ["ok", "stopped", "short of the optimum"]
    timed = [peer for peer in result["peers"] if peer["status"] in order]
    return min(timed, key=lambda peer: (order.index(peer["status"]), peer["seconds"]), default=None)


def ratio(result: dict, peer: dict | None) -> float | None:
    """How many times faster fitline is. Against a stopped peer this is a lower bound."""
    if peer and peer["status"] in ("ok", "stopped") and result["fitline"]["status"] == "ok":
        return peer["seconds"] / result["fitline"]["seconds"]
    return None


def _number(entry: dict, key: str, form: str, unit: float = 1) -> str:
    return format(entry[key] / unit, form) if key in entry else ""


def _time(entry: dict) -> str:
    seconds, status = _number(entry, "seconds", ".3g"), entry["status"]
    if status == "stopped":
        return f"> {seconds}"
    return seconds if status == "ok" else f"{seconds} ({status})".strip()


def _label(entry: dict) -> str:
    settings = (key if v is True else f"{key}={v}" for key, v in entry["settings"].items())
    return ", ".join([entry["library"], *settings])


def _peer_cells(result: dict, peer: dict | None) -> list[str]:
    if peer is None:
        return [""] * 5
    times = ratio(result, peer)
    bound = "> " if peer["status"] == "stopped" else ""
    shown = f"{bound}{times:.2f}" if times else ""
    return [
        _label(peer),
        _time(peer),
        _number(peer, "cold", ".3g"),
        _number(peer, "memory", ".0f", 1e6),
        shown,
    ]


def _line(cells) -> str:
    return "| " + " | ".join(" ".join(cell.replace("|", "/").split()) for cell in cells) + " |"


def rows(result: dict, verbose: bool) -> list[str]:
    """The row of a case and, if verbose, one more for each peer."""
    ours, peer = result["fitline"], fastest_peer(result)
    times = ratio(result, peer)
    cells = [
        result["work"] + (f" ({_label(ours)})" if verbose and ours["settings"] else ""),
        " × ".join(f"{size:,}" for size in result["shape"]),
        _time(ours),
        _number(ours, "cold", ".3g"),
        _number(ours, "memory", ".0f", 1e6),
        *_peer_cells(result, peer),
        f"{result['target']:g}" + (", missed" if times and times < result["target"] else ""),
        _number(ours, "gap", ".0e"),
    ]
    lines = [_line(cells)]
    for peer in result["peers"] if verbose else ():
        cells = [*[""] * 5, *_peer_cells(result, peer), "", _number(peer, "gap", ".0e")]
        lines.append(_line(cells))
    return lines


def markdown(run: dict, verbose: bool) -> str:
    results = run["results"]
    entries = [entry for result in results for entry in (result["fitline"], *result["peers"])]
    versions = {entry["library"]: entry["version"] for entry in entries if entry["version"]}
    skipped = {entry["library"] for entry in entries if entry["status"].startswith("skipped")}
    lines = [
        f"{run['machine']}. Seed {run['seed']}, scale {run['scale']:g}.",
        ", ".join(f"{library} {version}" for library, version in versions.items()) + ".",
        *([f"Skipped, not installed: {', '.join(sorted(skipped))}."] if skipped else []),
        "",
        _line(COLUMNS),
        _line(["---"] * len(COLUMNS)),
        *(line for result in results for line in rows(result, verbose)),
        "",
    ]
    for result in results:
        if note := result["fitline"].get("note"):
            lines.append(f"- {result['work']}: {note}")
        for peer in result["peers"]:
            if peer["status"].startswith("failed"):
                lines.append(f"- {result['work']}: {_label(peer)} {peer['status']}")
    return "\n".join(lines).rstrip()
