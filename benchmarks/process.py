"""Start a contestant's process, ask it for timings, and end it."""

import os
import signal
import subprocess
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path

# Seconds allowed for untimed work: imports, loading the data, starting a cluster.
PATIENCE = 300


class Process:
    """A call raises TimeoutError past its cap, and RuntimeError if the contestant fails."""

    def __init__(self, python, folder, model, contestant):
        self.connection, theirs = Pipe()
        environment = dict(os.environ)
        # A cold start is timed with compiled bytecode, which the first run writes.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.child = subprocess.Popen(
            [python, "-m", "benchmarks.worker", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            cwd=Path(__file__).parent.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        theirs.close()
        self.connection.send((folder, model, contestant))
        self.version = None

    def call(self, rung, cap):
        """Return the timing, the answer and a note."""
        self.connection.send(rung)
        self.version = self._receive(PATIENCE)
        return self._receive(cap), *self._receive(PATIENCE)

    def close(self):
        # The whole group, since a contestant may have started commands or workers.
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()
        self.connection.close()

    def _receive(self, seconds):
        if not self.connection.poll(seconds):
            raise TimeoutError
        try:
            reply = self.connection.recv()
        except (EOFError, ConnectionError):
            raise RuntimeError(f"failed: exit status {self.child.wait()}") from None
        if isinstance(reply, RuntimeError):
            raise reply
        return reply
