"""The process of one contestant. It times calls on request, and judges nothing."""

import ctypes
import re
import resource
import sys
import warnings
from contextlib import suppress
from importlib import metadata
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter

from benchmarks.store import Data

# A quick call is repeated for this many seconds, and the best time counts.
SHORTEST_SAMPLE = 0.05


def resident_bytes(field):
    """Read VmRSS (now) or VmHWM (the peak) from Linux. Elsewhere memory reads as 0."""
    with suppress(OSError):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return 0


def reset_peak():
    with suppress(OSError, AttributeError):
        # Freed memory that the allocator kept would hide what the next call takes.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")


def measure(call):
    reset_peak()
    before = resident_bytes("VmRSS")
    times, deadline = [], perf_counter() + SHORTEST_SAMPLE
    while not times or perf_counter() < deadline:
        result = None
        start = perf_counter()
        result = call.run()
        times.append(perf_counter() - start)
    extra = resident_bytes("VmHWM") - before
    # A command is a child process, and all of its memory counts.
    if call.whole_process:
        extra = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        extra *= 1 if sys.platform == "darwin" else 1024
    return result, {"seconds": min(times), "first": times[0], "memory": extra}


def installed_version(library):
    if library == "R":
        return ""
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        # CuPy's distribution is named after the version of CUDA.
        return metadata.version(metadata.packages_distributions().get(library, [library])[0])


def serve(connection):
    """For each rung received, send three replies: ready, the timing, and the answer."""
    folder, model, contestant = connection.recv()
    data = Data(folder)
    warnings.simplefilter("ignore")
    version = installed_version(contestant.library)
    while True:
        rung = connection.recv()
        call = contestant.prepare(data, model, **contestant.settings, **rung)
        # Again, since importing a library may turn its warnings back on.
        warnings.simplefilter("ignore")
        connection.send(version)
        result, timing = measure(call)
        connection.send(timing)
        connection.send((call.read(result), call.note()))


if __name__ == "__main__":
    parent = Connection(int(sys.argv[1]))
    try:
        serve(parent)
    except ModuleNotFoundError:
        parent.send(RuntimeError("skipped: not installed"))
    except Exception as error:
        parent.send(RuntimeError(f"failed: {type(error).__name__}: {error}"))
