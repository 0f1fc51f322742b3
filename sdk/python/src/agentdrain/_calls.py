"""The call stream: one connection that carries the small calls of every run."""

import asyncio
import socket
from typing import NamedTuple

from aiohappyeyeballs import start_connection
from yarl import URL

from ._errors import not_a_sidecar
from ._forks import private_socket

# Of a target and its body together.
MAX_CALL = 32 << 10


class Reply(NamedTuple):
    status: int
    idempotency_key: str
    body: bytes


class Calls:
    """Connects on demand. When the connection ends, so does every call on it."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._connection: asyncio.Task[None] | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._tag = 0
        self._unsent: list[bytes] = []
        self._waiting: dict[int, asyncio.Future[Reply]] = {}

    def call(self, target: str, body: bytes) -> asyncio.Future[Reply]:
        """The frame is queued whole, so a cancellation only drops the reply."""
        loop = asyncio.get_running_loop()
        if not self._connection:
            self._connection = loop.create_task(self._listen())
            self._connection.add_done_callback(self._fail_waiting)
        if not self._unsent:
            loop.call_soon(self._flush)
        self._tag += 1
        self._unsent += f"{self._tag} {target} {len(body)}\n".encode(), body
        reply = self._waiting[self._tag] = loop.create_future()
        return reply

    async def close(self) -> None:
        if self._connection:
            self._connection.cancel()
            await asyncio.wait([self._connection])

    def _flush(self) -> None:
        if self._writer:
            self._writer.write(b"".join(self._unsent))
            self._unsent.clear()

    async def _listen(self) -> None:
        url = URL(f"http://{self._address}")
        addresses = await asyncio.get_running_loop().getaddrinfo(url.host, url.port, type=socket.SOCK_STREAM)
        connected = await start_connection(addresses, socket_factory=private_socket)
        reader, writer = await asyncio.open_connection(sock=connected)
        try:
            writer.write(
                f"POST /v1/calls HTTP/1.1\r\nHost: {self._address}\r\nAgentdrain-Protocol: 1\r\n"
                "Connection: Upgrade\r\nUpgrade: agentdrain-calls\r\n\r\n".encode()
            )
            answer = (await reader.readuntil(b"\r\n\r\n"))[9:12].decode(errors="replace")
            if answer != "101":
                raise not_a_sidecar(self._address, answer)
            self._writer = writer
            self._flush()
            while True:
                tag, status, key, length = (await reader.readuntil(b"\n")).split()
                body = await reader.readexactly(int(length))
                if (reply := self._waiting.pop(int(tag), None)) and not reply.done():
                    reply.set_result(Reply(int(status), key.decode(), body))
        except (ValueError, asyncio.LimitOverrunError) as error:
            raise ConnectionError(f"a reply is malformed: {error}") from error
        finally:
            self._writer = None
            writer.transport.abort()

    def _fail_waiting(self, connection: asyncio.Task[None]) -> None:
        error = None if connection.cancelled() else connection.exception()
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(error or ConnectionError("the call stream was closed"))
        self._connection, self._unsent, self._waiting = None, [], {}
