"""Each test gets local mode on a file of its own. The agents that it starts report on their standard output."""

import contextlib
import os
import queue
import signal
import socket
import subprocess
import threading

import pytest

PATIENCE = 60


class Pod:
    def __init__(self, directory, command):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self.process = subprocess.Popen(
            [os.environ["AGENTDRAIN_LOCAL"], "--listen", self.address, "--grace", "40s", "--", *command],
            cwd=directory,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.lines = []
        self._unread = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._unread.put(line.strip())
        self._unread.put(None)

    def _next(self):
        line = self._unread.get(timeout=PATIENCE)
        if line is not None:
            self.lines.append(line)
        return line

    def expect(self, prefix):
        """Returns the rest of the next line that begins so."""
        while (line := self._next()) is not None:
            if line.startswith(prefix):
                return line.removeprefix(prefix).strip()
        raise AssertionError(f"no {prefix!r} after {self.lines}")

    def said(self, prefix):
        return [line.removeprefix(prefix).strip() for line in self.lines if line.startswith(prefix)]

    def wait(self):
        while self._next() is not None:
            pass
        return self.process.wait(PATIENCE)

    def stop(self):
        self.process.terminate()
        return self.wait()

    def kill(self):
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@pytest.fixture
def pod(tmp_path):
    pods = []

    def start(*command):
        pods.append(Pod(tmp_path, [str(word) for word in command]))
        return pods[-1]

    yield start
    for each in pods:
        each.kill()


@pytest.fixture
def sidecar(pod):
    return pod().expect("")
