"""The calls that create, steer and read runs, wherever those are."""

import json
import os
import secrets
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from http import HTTPStatus

import aiohttp

from ._client import BROKEN, PATIENCE, Client, duration, run_path
from ._errors import Conflict, RunError
from ._model import Data, Event, Info, to_bytes
from ._tasks import Cutoff


def _terms(
    key: str | None, expected: float | None, deadline: float | None, trace: Mapping[str, str] | None
) -> dict[str, str | None]:
    context = {name: (trace or {}).get(name) for name in ("traceparent", "tracestate")}
    return {"key": key, "expected": duration(expected), "deadline": duration(deadline), **context}


class Runs:
    """Durations are in seconds."""

    def __init__(self, address: str | None) -> None:
        self._client = Client(address or os.environ.get("AGENTDRAIN_ADDRESS") or "127.0.0.1:7421")
        self._token = secrets.token_hex(8)
        self._streams = Cutoff()

    @property
    def _process(self) -> str:
        # Workers that were forked after the import share the token.
        return f"{self._token}-{os.getpid()}"

    async def start(
        self,
        run_id: str,
        handler: str,
        input: Data = b"",
        *,
        key: str | None = None,
        expected: float | None = None,
        deadline: float | None = None,
        trace: Mapping[str, str] | None = None,
    ) -> Info:
        """Runs a handler on this pod, or raises Refused.

        The same request again is a duplicate, which starts nothing. Any other with that ID raises Conflict.
        `key` puts the run in a thread. `expected` tells a drain whether to let it finish in place.
        `trace` is a carrier of W3C trace context.
        """
        terms = _terms(key, expected, deadline, trace)
        return await self._create(run_path(run_id, "start", handler=handler, process=self._process, **terms), input)

    async def submit(
        self,
        run_id: str,
        handler: str,
        input: Data = b"",
        *,
        key: str | None = None,
        expected: float | None = None,
        deadline: float | None = None,
        trace: Mapping[str, str] | None = None,
    ) -> Info:
        """`start` for any pod. The run waits until one has room."""
        terms = _terms(key, expected, deadline, trace)
        return await self._create(run_path(run_id, "submit", handler=handler, **terms), input)

    async def signal(self, run_id: str, name: str, payload: Data = b"", *, id: str | None = None) -> Info:
        """Wakes a run, now or when it parks. The same name and ID with another payload raises Conflict."""
        return await self._create(run_path(run_id, "signal", name=name, id=id), payload)

    async def answer(self, run_id: str, key: str, payload: Data = b"") -> Info:
        """Answers a question. It raises NotFound if the run has not asked it, and Conflict if it has closed."""
        return await self._create(run_path(run_id, "answer", key=key), payload)

    async def cancel(self, run_id: str) -> Info:
        """Ends a run. One that has ended keeps its outcome."""
        return await self._post(run_path(run_id, "cancel"))

    async def retry(self, run_id: str, *, deadline: float | None = None, anyway: bool = False) -> Info:
        """Lets a Failed or Held run go on from its last checkpoint.

        A turn that a later one has overtaken raises Conflict, unless `anyway` sends it to the back of its thread.
        """
        path = run_path(run_id, "retry", deadline=duration(deadline), anyway="true" if anyway else None)
        return await self._post(path)

    async def _post(self, path: str) -> Info:
        return Info.from_json(await self._client.ask("POST", path))

    async def _create(self, path: str, body: Data) -> Info:
        reply = await self._client.call("POST", path, to_bytes(body), PATIENCE)
        return Info.from_json(reply.body, duplicate=reply.status == HTTPStatus.OK)

    async def describe(self, run_id: str) -> Info:
        return Info.from_json(await self._client.ask("GET", run_path(run_id)))

    async def result(self, run_id: str) -> bytes:
        """Waits through handoffs and outages for a run to end, and returns its result or raises RunError."""
        with suppress(Conflict):  # A run that succeeds within the minute takes one request.
            return await self._client.get(run_path(run_id, "success", wait="1m"))
        while not (info := Info.from_json(await self._client.get(run_path(run_id, wait="1m")))).ended:
            pass
        if info.state != "Succeeded" and info.cause != "HandlerFailed":
            raise RunError(info)
        result = await self._client.get(run_path(run_id, "result"))
        if info.state != "Succeeded":
            raise RunError(info, result.decode(errors="replace"))
        return result

    async def wait_for_slots(self) -> int:
        """Waits until this pod has room, and returns for how many runs. A draining pod raises Refused."""
        while not (free := json.loads(await self._client.get("/v1/slots?wait=1m"))["free"]):
            pass
        return int(free)

    async def follow(self, run_id: str, cursor: str = "") -> AsyncGenerator[Event, None]:
        """Yields a run's events after a cursor, through handoffs and outages, up to its "end".

        When this agent shuts down, it raises Unavailable.
        """
        while True:
            async with await self._open_events(run_id, cursor) as stream:
                with suppress(*BROKEN):
                    while True:
                        async with self._streams.scope():
                            kind, cursor_after, size = (await whole_line(stream)).decode().split(" ")
                            data = await stream.content.readexactly(int(size))
                        cursor = cursor_after
                        yield Event(kind, cursor, data)
                        if kind == "end":
                            return

    async def _open_events(self, run_id: str, cursor: str, accept: str = "*/*") -> aiohttp.ClientResponse:
        path = run_path(run_id, "events", after=cursor)
        async with self._streams.scope():
            return await self._client.retry(lambda: self._client.open("GET", path, accept=accept))


async def whole_line(stream: aiohttp.ClientResponse) -> bytes:
    line = await stream.content.readline()
    if not line.endswith(b"\n"):
        raise ConnectionError("the stream ended early")
    return line
