import asyncio
from collections.abc import Collection
from typing import Any

from pydantic_core import to_json

from .._run import Run

# A chunk takes about five turns of the event loop to get from a node out of LangGraph's stream.
LOOP_TURNS = 12


class Events:
    """Emits the graph's chunks. A finished task is never run again, so its chunks must be stored with its result."""

    def __init__(self, run: Run, modes: Collection[str]) -> None:
        self._run, self._modes = run, modes
        self._idle = asyncio.Event()
        self._idle.set()

    async def emit(self, mode: str, chunk: Any) -> None:
        if mode in self._modes:
            self._idle.clear()
            try:
                await self._run.emit(to_json({mode: chunk}, fallback=repr))
            finally:
                self._idle.set()

    async def catch_up(self) -> None:
        """Returns when the chunks that the graph has made so far have been emitted."""
        if self._modes:
            for _ in range(LOOP_TURNS):
                await asyncio.sleep(0)
            while not self._idle.is_set():
                await self._idle.wait()
