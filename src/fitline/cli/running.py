"""Runs one command, and turns each way that it can end into a message and an exit status."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module

from fitline.cli.terminal import say
from fitline.errors import DivergenceError, InputError
from fitline.language import in_language

FAULT = 1
BAD_INPUT = 2
# A shell reports death by a signal as 128 plus its number.
INTERRUPTED = 128 + 2
PIPE_CLOSED = 128 + 13


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # the terminal may lack a script
    try:
        with _unwinding_on_signals():
            _run(arguments)
            sys.stdout.flush()
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except (InputError, DivergenceError) as error:
        say(f"Error: {error}")
        return BAD_INPUT
    except OSError as error:
        _discard_output()
        where = f" ({error.filename})" if error.filename else ""
        say(f"Error: {error.strerror or error}{where}.")
        return BAD_INPUT
    except MemoryError:
        say("Error: there is not enough memory. Fit fewer columns or levels.")
        return BAD_INPUT
    except Exception as error:
        if os.environ.get("FITLINE_DEBUG"):
            raise
        say(f"Error: a fault in fitline ({error!r}). Set FITLINE_DEBUG=1 to see where it arose.")
        return FAULT
    return 0


def _run(arguments: Sequence[str] | None) -> None:
    # Imported here so that Ctrl-C is handled while NumPy loads, and --help waits for no more.
    from fitline.cli.arguments import parse

    options = parse(arguments)

    # Each command's module is imported only when it runs, so that a fit waits for no other's.
    module, _, function = options.pop("command").rpartition(".")
    with in_language(options.pop("language", "en")):
        getattr(import_module(f"fitline.cli.{module}"), function)(options)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Make a request to stop raise an exception, so that temporary files are removed."""

    def leave(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGTERM", "SIGHUP"):
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores one
                    restore.callback(signal.signal, number, signal.signal(number, leave))
        yield


def _discard_output() -> None:
    """Keep Python from failing again as it flushes a closed or full output on exit."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
