"""What the command says on standard error: notes, warnings and progress."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fitline.errors import FitlineWarning
from fitline.language import Message, translated
from fitline.text import printable

PATIENCE = 0.7  # seconds of work before a progress bar appears


def say(message: str) -> None:
    with suppress(OSError):  # with standard error closed there is nobody left to tell
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def remarks() -> Iterator[list[str]]:
    """Yield a list for notes. If the block succeeds, print each note and warning, once."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FitlineWarning)
        yield notes
    # A warning's first argument is its text as it was made, which may have a translation.
    warned = dict.fromkeys(
        translated(next(iter(getattr(w.message, "args", ())), "")) for w in caught
    )
    for note in dict.fromkeys(map(translated, notes)):
        if note not in warned:
            say(Message("Note: {text}", text=note))
    for warning in warned:
        say(Message("Warning: {text}", text=warning))


class ProgressBar:
    """Shows the bytes read, on a terminal and only once the work has proved long."""

    def __init__(self, afterwards: str = "Reading", hidden: bool = False) -> None:
        self._afterwards = afterwards  # what goes on once everything is read
        self._hidden = hidden or not sys.stderr.isatty()
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, done: int, total: int | None) -> None:
        if self._bar is None:
            if self._hidden or time.monotonic() - self._started < PATIENCE:
                return
            from tqdm import tqdm

            self._bar = tqdm(
                desc="Reading", total=total, initial=done, unit="B", unit_scale=True, leave=False
            )
        self._bar.update(done - self._bar.n)
        if done == total:
            self._bar.set_description(self._afterwards)
