"""Sends the events of all the process's runs, one request at a time. What is emitted meanwhile goes in the next."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote

from ._client import Client
from ._errors import Error, refusal
from ._model import Claim
from ._tasks import Tasks

MAX_EVENT = 1 << 20
# A batch takes events until it is this large, and so stays under the protocol's limit.
FULL_BATCH = 512 << 10


@dataclass
class Batch:
    frames: bytearray = field(default_factory=bytearray)
    on_refusal: dict[Claim, Callable[[Error], None]] = field(default_factory=dict)
    taken: asyncio.Event = field(default_factory=asyncio.Event)
    stored: asyncio.Event = field(default_factory=asyncio.Event)


class Outbox:
    def __init__(self, client: Client, tasks: Tasks) -> None:
        self._client, self._tasks = client, tasks
        self._filling: Batch | None = None
        self._sending = asyncio.Lock()

    async def wait_for_room(self) -> None:
        while self._filling and len(self._filling.frames) >= FULL_BATCH:
            await self._filling.taken.wait()

    def add(self, claim: Claim, number: int, data: bytes, on_refusal: Callable[[Error], None]) -> asyncio.Event:
        """Returns an event that is set when the sidecar has answered."""
        if not self._filling:
            self._filling = Batch()
            self._tasks.spawn(self._send(self._filling))
        run_id, epoch = claim
        self._filling.frames += f"{quote(run_id, safe='')} {epoch} {number} {len(data)}\n".encode() + data
        self._filling.on_refusal[claim] = on_refusal
        return self._filling.stored

    async def _send(self, batch: Batch) -> None:
        try:
            async with self._sending:
                self._filling = None
                batch.taken.set()
                reply = await self._client.call("POST", "/v1/events", bytes(batch.frames))
            for refused in json.loads(reply.body).get("refused") or ():
                batch.on_refusal[refused["run"], refused["epoch"]](refusal(refused["code"], refused["message"]))
        except Error as error:
            for report in batch.on_refusal.values():
                report(error)
        finally:
            batch.taken.set()
            batch.stored.set()
