"""Run the contestants of a case one at a time, and hold them to the same objective value."""

import math
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.case import Case, Contestant
from benchmarks.process import Process
from benchmarks.store import Data, save

# A peer this many times slower than the fastest one so far is stopped, or not repeated.
FAR_SLOWER = 1.5
# No call is cut off sooner than this, in seconds.
SHORTEST_CAP = 0.5
# A sufficient setting is timed up to this many times more, or until so many seconds are spent.
REPEATS, REPEAT_SECONDS = 5, 1.5


@dataclass(frozen=True)
class Options:
    seed: int
    scale: float
    cap: float
    only: list[str] | None
    pythons: dict[str, str]


class Contest:
    """One case on one data set. It knows the best objective that anyone has reached."""

    def __init__(self, case: Case, folder: Path, options: Options) -> None:
        self.case, self.folder, self.options = case, folder, options
        self.data = Data(folder, mmap_mode="r")
        self.params = None
        self.best = math.inf

    def run(self) -> dict:
        if self.case.reference:
            self.enter(self.case.reference, [])
        only = self.options.only
        peers = [peer for peer in self.case.peers if not only or peer.library in only]
        contestants, entries = [self.case.fitline, *peers], []
        for contestant in contestants:
            entries.append(self.enter(contestant, entries[1:]))
        # A later contestant may have lowered the best objective: earlier ones may then go on.
        for at, contestant in enumerate(contestants):
            if entries[at]["status"] == "ok" and not self.suffices(entries[at]):
                if len(contestant.ladder) > 1:
                    entries[at] = self.enter(contestant, entries[1:] if at else [])
                else:
                    entries[at]["status"] = "short of the optimum"
        finished = [at for at in range(1, len(entries)) if entries[at]["status"] == "ok"]
        if finished:
            fastest = min(finished, key=lambda at: entries[at]["seconds"])
            self.time_first_call(contestants[fastest], entries[fastest])
        for entry in entries:
            if "objective" in entry:
                entry["gap"] = entry["objective"] / self.best - 1
        return {"shape": self.data["X"].shape, "fitline": entries[0], "peers": entries[1:]}

    def enter(self, contestant: Contestant, rivals: list[dict]) -> dict:
        """Time a contestant at the first rung of its ladder that reaches the best objective."""
        times = [r["seconds"] for r in rivals if r["status"] == "ok" and self.suffices(r)]
        limit = FAR_SLOWER * min(times) if times else self.options.cap
        entry = {"library": contestant.library, "settings": contestant.settings}
        with self.process(contestant) as process:
            try:
                entry["status"] = self.climb(process, contestant, limit, entry)
            except TimeoutError:
                entry |= {"status": "stopped", "seconds": max(limit, SHORTEST_CAP)}
            except RuntimeError as error:
                entry["status"] = str(error)
        return entry | {"version": process.version}

    def process(self, contestant: Contestant) -> closing[Process]:
        python = self.options.pythons.get(contestant.library, sys.executable)
        return closing(Process(python, self.folder, self.case.model, contestant))

    def time_first_call(self, contestant: Contestant, entry: dict) -> None:
        """A first call counts only at the rung that suffices, so a later rung needs a new process."""
        if "cold" not in entry:
            rung = {key: entry["settings"][key] for key in contestant.ladder[-1]}
            with self.process(contestant) as process, suppress(TimeoutError):
                timing = process.call(rung, 2 * entry["seconds"] + contestant.warm_up)[0]
                entry["cold"] = timing["first"]

    def climb(self, process: Process, contestant: Contestant, limit: float, entry: dict) -> str:
        """Fill in `entry` with the last rung tried, and return its status."""
        cap = max(limit, SHORTEST_CAP)
        for at, rung in enumerate(contestant.ladder):
            cold = at == 0
            entry["settings"] = contestant.settings | rung
            timing, answer, entry["note"] = process.call(rung, cap + cold * contestant.warm_up)
            entry |= {"seconds": timing["seconds"], "memory": timing["memory"]}
            entry["objective"] = self.judge(answer)
            too_slow = not cold and entry["seconds"] > limit
            if self.suffices(entry):
                if cold:
                    entry["cold"] = timing["first"]
                if not too_slow:
                    with suppress(TimeoutError):
                        self.repeat(process, rung, cap, entry)
                return "ok"
            if too_slow:
                return "stopped"
        return "short of the optimum"

    def repeat(self, process: Process, rung: dict, cap: float, entry: dict) -> None:
        spent = 0.0
        for _ in range(REPEATS):
            timing, _, entry["note"] = process.call(rung, cap + entry["seconds"])
            entry["seconds"] = min(entry["seconds"], timing["seconds"])
            entry["memory"] = timing["memory"]
            spent += timing["seconds"]
            if spent > REPEAT_SECONDS:
                return

    def judge(self, answer) -> float:
        if self.params is None:
            # After cross-validation, all are judged at the penalty that the first one chose.
            self.params = self.case.model.params | getattr(answer, "chosen", {})
        # Idle BLAS threads spin for a while, which would slow the next timed call.
        with threadpool_limits(1), np.errstate(all="ignore"):
            objective = float(self.case.objective(self.data, answer, **self.params))
        self.best = min(self.best, objective)
        return objective

    def suffices(self, entry: dict) -> bool:
        return entry["objective"] <= self.best * (1 + self.case.slack)


def run(cases: list[Case], options: Options) -> Iterator[dict]:
    """Yield the results of each case. Neighbours with the same data set share its files."""
    for make, group in groupby(cases, key=lambda case: case.data):
        with tempfile.TemporaryDirectory(prefix="fitline-benchmark-") as folder:
            save(Path(folder), make(np.random.default_rng(options.seed), options.scale))
            for case in group:
                about = {"name": case.name, "work": case.work, "target": case.target}
                yield about | Contest(case, Path(folder), options).run()
