"""Speaks the loopback protocol, in which every request may be repeated."""

import asyncio
import io
import json
import math
import os
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import quote, urlencode

import aiohttp
from yarl import URL

from ._calls import MAX_CALL, Calls, Reply
from ._errors import Error, Expired, Invalid, Unavailable, not_a_sidecar, refusal
from ._forks import private_socket

T = TypeVar("T")

RUNS = "/v1/runs/"
FIRST_BACKOFF = 0.01
MAX_BACKOFF = 0.25
# How long a call that is not an owner's write goes on trying.
PATIENCE = 10.0
# Above this size, the sidecar gets its chance to refuse a body before it is sent.
ASK_FIRST = 1 << 20
BROKEN = (aiohttp.ClientError, OSError, asyncio.IncompleteReadError)


def run_path(run_id: str, verb: str = "", /, **query: str | int | None) -> str:
    if not run_id:
        raise Invalid("the run ID is empty")
    # An ID of dots must reach the sidecar, to be refused by name.
    path = RUNS + quote(run_id, safe="").replace(".", "%2E") + (verb and "/" + verb)
    return path + "?" + urlencode({name: value for name, value in query.items() if value is not None})


def duration(seconds: float | None) -> str | None:
    """To the sidecar zero means no limit, so the shortest is a millisecond."""
    return None if seconds is None else f"{max(1, math.ceil(seconds * 1000))}ms"


class Client:
    def __init__(self, address: str) -> None:
        self.address = address
        self._session: aiohttp.ClientSession | None = None
        self._calls = Calls(address)
        self._closed = False
        self._pid = os.getpid()
        self._inherited: list[object] = []

    def _leave_parents_connections(self) -> None:
        """Lets a forked child connect for itself. Its parent's objects are kept, so that no finalizer closes them."""
        if self._pid != os.getpid():
            self._inherited += self._session, self._calls
            self._pid, self._session, self._calls = os.getpid(), None, Calls(self.address)

    async def close(self) -> None:
        self._leave_parents_connections()
        self._closed = True
        await self._calls.close()
        if self._session:
            await self._session.close()

    async def open(self, method: str, path: str, body: bytes = b"", accept: str = "*/*") -> aiohttp.ClientResponse:
        """Makes one request, and returns a response that succeeded."""
        self._raise_if_closed()
        self._leave_parents_connections()
        # No proxy, no timeout that a blocked event loop could trip, and a connection for each run that writes at once.
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=private_socket),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=False,
        )
        large = len(body) > ASK_FIRST
        response = await self._session.request(
            method,
            URL(f"http://{self.address}{path}", encoded=True),
            data=io.BytesIO(body) if large else body or None,
            expect100=large,
            headers={"Agentdrain-Protocol": "1", "Accept": accept},
            allow_redirects=False,
        )
        if response.status < 300:
            return response
        async with response:
            raise self._refusal(response.status, await response.read())

    async def _once(self, method: str, path: str, body: bytes) -> Reply:
        if method == "POST" and path.startswith(RUNS) and len(path) + len(body) <= MAX_CALL:
            self._raise_if_closed()
            self._leave_parents_connections()
            reply = await self._calls.call(path, body)
            if reply.status >= 300:
                raise self._refusal(reply.status, reply.body)
            return reply
        async with await self.open(method, path, body) as response:
            return Reply(response.status, response.headers.get("Idempotency-Key", "-"), await response.read())

    def _raise_if_closed(self) -> None:
        if self._closed:
            raise Unavailable("the agent has shut down")

    def _refusal(self, status: int, body: bytes) -> Error:
        try:
            error = json.loads(body)
            return refusal(Expired.code if error.get("expired") else error["code"], error["message"])
        except (ValueError, LookupError, AttributeError):
            return not_a_sidecar(self.address, status)

    async def retry(self, attempt: Callable[[], Awaitable[T]], patience: float = math.inf) -> T:
        """Repeats an attempt while it finds the sidecar or the ledger unavailable."""
        backoff, end = FIRST_BACKOFF, math.inf
        while True:
            try:
                return await attempt()
            except (Unavailable, *BROKEN) as error:
                # Counted from the first failure, so that a long wait or a blocked event loop uses none of it.
                end = min(end, time.monotonic() + patience)
                if self._closed or time.monotonic() >= end:
                    raise Unavailable(f"the sidecar at {self.address} is unavailable: {error}") from error
            await asyncio.sleep(backoff)
            backoff = min(2 * backoff, MAX_BACKOFF)

    async def call(self, method: str, path: str, body: bytes = b"", patience: float = math.inf) -> Reply:
        return await self.retry(lambda: self._once(method, path, body), patience)

    async def get(self, path: str) -> bytes:
        return (await self.call("GET", path)).body

    async def ask(self, method: str, path: str, body: bytes = b"") -> bytes:
        """For a caller who has a caller of its own, and so must give up."""
        return (await self.call(method, path, body, PATIENCE)).body
