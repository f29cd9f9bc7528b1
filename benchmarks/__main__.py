"""Time fitline beside its peers, each in its own process, and print a Markdown table."""

import argparse
import json
import shutil
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks import report, runner
from benchmarks.suites import SUITES


def interpreter(text: str) -> tuple[str, str]:
    library, _, path = text.partition("=")
    if not (found := shutil.which(path)):
        raise argparse.ArgumentTypeError(f"expected LIBRARY=PATH of a Python, not {text!r}")
    return library, str(Path(found).absolute())


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=["core"], help=f"cases, or suites: {', '.join(SUITES)}")
    add("--list", action="store_true", help="list the cases")
    add("--seed", type=int, default=0)
    add("--scale", type=float, default=1.0, help="multiply the number of rows")
    add("--only", type=lambda text: text.split(","), metavar="LIBRARY,...", help="omit other peers")
    add("--cap", type=float, default=30.0, metavar="SECONDS", help="the longest call allowed (30)")
    add(
        "--python",
        type=interpreter,
        action="append",
        default=[],
        metavar="LIBRARY=PATH",
        help="run a peer in another interpreter",
    )
    add("--json", type=Path, metavar="FILE", help="save the results")
    add("--load", type=Path, metavar="FILE", help="show saved results instead of running")
    add("--chart", metavar="FILE", help="draw the ratios")
    add("-v", "--verbose", action="store_true", help="show every peer")
    return parser


def has_gpu() -> bool:
    if not find_spec("cupy"):
        return False
    import cupy

    return cupy.cuda.is_available()


def choose(names: list[str]) -> list:
    known = {case.name: [case] for suite in SUITES.values() for case in suite} | SUITES
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"No suite or case is called {', '.join(unknown)}: see --list.")
    cases = [case for name in names for case in known[name]]
    if any(case.needs_gpu for case in cases) and not has_gpu():
        print("Skipped the GPU cases: they need CuPy and a GPU.", file=sys.stderr)
        return [case for case in cases if not case.needs_gpu]
    return cases


def measure(args: argparse.Namespace) -> dict:
    # Unwind on a kill as on Ctrl-C, so that no contestant or data set is left behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Terminated."))
    options = runner.Options(args.seed, args.scale, args.cap, args.only, dict(args.python))
    run = {"machine": report.machine(), "seed": args.seed, "scale": args.scale, "results": []}
    for result in runner.run(choose(args.names), options):
        run["results"].append(result)
        print(f"finished {result['name']}", file=sys.stderr)
        if args.json:
            args.json.write_text(json.dumps(run, indent=1))
    return run


def main() -> None:
    args = make_parser().parse_args()
    if args.list:
        for name, suite in SUITES.items():
            print(name, *(f"  {case.name:26}{case.work}" for case in suite), sep="\n")
        return
    run = json.loads(args.load.read_text()) if args.load else measure(args)
    if run["results"]:
        print(report.markdown(run, args.verbose))
    if args.chart:
        from benchmarks import chart

        chart.draw(run["results"], args.chart)


if __name__ == "__main__":
    main()
