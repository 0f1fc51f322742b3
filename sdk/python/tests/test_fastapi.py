"""Under real uvicorn."""

import http.client
import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest


class Server:
    def __init__(self, pod, workers):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.pod = pod(
            *(sys.executable, "-m", "uvicorn", "web:app", "--app-dir", Path(__file__).parent / "agents"),
            *("--port", self.port, "--workers", workers, "--no-access-log", "--timeout-worker-healthcheck", 60),
        )
        self.workers = [self.pod.expect("worker") for _ in range(workers)]

    def ask(self, method, path, body=None, **headers):
        # Uvicorn listens a moment after the lifespan has begun.
        for _ in range(100_000):
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
            try:
                connection.request(method, path, body, headers)
                return connection.getresponse()
            except ConnectionRefusedError:
                os.sched_yield()
        raise AssertionError("uvicorn does not listen")


def read_event(stream):
    fields = {}
    while "data" not in fields:
        for line in iter(lambda: stream.readline().decode().rstrip("\n"), ""):
            name, _, value = line.partition(": ")
            fields[name] = value
        assert fields, "the stream has ended"
    return fields


def test_four_workers_drain_with_open_streams_and_a_blocked_loop(pod, tmp_path):
    old = Server(pod, workers=4)
    assert old.ask("POST", "/runs/calm").status == 200
    events, forever = old.ask("GET", "/runs/calm/events"), old.ask("GET", "/forever")
    assert events.headers["Content-Type"].startswith("text/event-stream")
    assert forever.readline() == b"open\n"
    first = read_event(events)
    assert first["data"] == "token 0"
    old.ask("POST", "/runs/blocked", "block")
    old.pod.expect("step blocked 1")

    old.pod.process.terminate()
    for _ in range(3):
        old.pod.expect("draining")
    refusal = old.ask("POST", "/runs/late")
    assert (refusal.status, refusal.headers["Retry-After"], refusal.headers["Connection"]) == (503, "1", "close")
    assert old.ask("GET", "/runs/calm").headers["Connection"] == "close"
    (tmp_path / "gate").touch()
    assert old.pod.wait() == 0
    assert b"event: end" not in events.read()
    with pytest.raises(http.client.IncompleteRead):
        forever.read()
    for worker in old.workers:
        assert old.pod.lines.index(f"closed {worker}") < old.pod.lines.index(f"flushed {worker}")

    new = Server(pod, workers=1)
    resumed = new.ask("GET", "/runs/calm/events", **{"Last-Event-ID": first["id"]})
    assert [read_event(resumed)["data"] for _ in range(2)] == ["token 1", "token 2"]
    assert read_event(resumed)["event"] == "end"
    new.ask("GET", "/runs/blocked/events").read()
    assert new.ask("GET", "/runs/nobody/events").status == 404
    for run in ("calm", "blocked"):
        info = json.load(new.ask("GET", f"/runs/{run}"))
        assert (info["state"], info["handoffs"], info["crashes"], info["repeated"]) == ("Succeeded", 1, 0, 0)
    new.pod.stop()
    for run in ("calm", "blocked"):
        assert (old.pod.said(f"step {run}"), new.pod.said(f"step {run}")) == (["0", "1"], ["2"])


def test_the_drain_begins_on_the_signal_though_a_stream_is_open(pod, tmp_path):
    old = Server(pod, workers=4)
    old.ask("POST", "/runs/r")
    old.pod.expect("step r 1")
    events = old.ask("GET", "/runs/r/events")
    # Uvicorn alone is signalled, as in a liveness restart.
    os.kill(int(old.pod.said("parent")[0]), signal.SIGTERM)
    for _ in old.workers:
        old.pod.expect("draining")
    (tmp_path / "gate").touch()
    old.pod.wait()
    assert b"token 0" in events.read()
    assert sorted(old.pod.said("flushed")) == sorted(old.workers)

    new = Server(pod, workers=1)
    new.ask("GET", "/runs/r/events").read()
    assert json.load(new.ask("GET", "/runs/r"))["crashes"] == 0
    new.pod.stop()
    assert old.pod.said("step r") + new.pod.said("step r") == ["0", "1", "2"]
