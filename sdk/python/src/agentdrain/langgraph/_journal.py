"""Stores a graph's progress in the ledger and in the user's checkpointer, in an order that no zombie can spoil.

A task's result goes to the ledger first, which takes it only from the run's owner, and then to the checkpointer. So
every result in the checkpointer counts. A DeltaChannel needs that, since it is rebuilt from all of them.

A graph checkpoint goes to the checkpointer first, and counts once the ledger has its ID.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata

from .._run import Run
from ._record import Entry, Record, Result, Writes, pack, unpack
from ._thread import MARK, Thread


@dataclass
class Superstep:
    """A graph checkpoint that has yet to be stored."""

    namespace: str
    config: RunnableConfig
    checkpoint: Checkpoint
    metadata: CheckpointMetadata
    new_versions: ChannelVersions
    entry: Entry


class Journal:
    """Works in rounds. What arrives during one shares the next."""

    def __init__(self, run: Run, thread: Thread, record: Record, catch_up_events: Callable[[], Awaitable[None]]):
        self.record = record
        self.must_move = False
        """The ledger wants the run to move, as soon as nothing is in flight."""
        self.is_nested: Callable[[], bool] = lambda: False
        """Whether the run is inside a node that a successor would enter again from the top."""

        self._run, self._thread, self._catch_up_events = run, thread, catch_up_events
        self._supersteps: list[Superstep] = []
        # The results of this process as they were written, by task. Others are unpacked from the record.
        self._originals: dict[str, Writes] = {}
        self._notes: list[tuple[RunnableConfig, Writes, str, str]] = []
        self._acknowledged = b""
        self._storing = asyncio.Lock()
        self._round_is_queued = False
        self._last_round: asyncio.Task[None] | None = None
        self._failure: Exception | None = None

    def add_result(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str) -> None:
        address, serde = config["configurable"], self._thread.checkpointer.serde
        packed = [(channel, pack(serde, value)) for channel, value in writes]
        where = address["thread_id"], address["checkpoint_ns"], address["checkpoint_id"]
        self.record.results[task_id] = Result(*where, task_path, packed)
        self._originals[task_id] = writes
        self._queue_round()

    def add_note(self, config: RunnableConfig, writes: Writes, task_id: str, task_path: str) -> None:
        """Passes on an interrupt or an error, for `get_state` to show. It changes nothing of what runs next."""
        self._notes.append((config, writes, task_id, task_path))
        self._queue_round()

    def add_superstep(self, superstep: Superstep) -> None:
        self._supersteps.append(superstep)
        self._queue_round()

    def writes_of(self, result: Result) -> Writes:
        return [(channel, unpack(self._thread.checkpointer.serde, value)) for channel, value in result.writes]

    async def store(self) -> None:
        """Stores the record, after a change to it."""
        self._queue_round()
        await self.stored()

    async def stored(self) -> None:
        """Waits for all that has been added so far. After a failure to store anything, it always raises that."""
        if self._last_round:
            await asyncio.shield(self._last_round)
        self._run._raise_if_stopped()
        if self._failure:
            raise self._failure

    async def ask_again(self) -> None:
        """Brings `must_move` up to date, though the record has not changed."""
        self._acknowledged = b""
        await self.store()

    async def offer_to_move(self) -> None:
        """Hands the run off, if it still must move. No task may be in flight, or begin before this returns."""
        await self.stored()
        async with self._storing:
            if self.must_move:
                await self._catch_up_events()
                bookmark = self._thread.bookmark(self.record.position)
                await self._run._checkpoint(self.record.to_json(), bookmark, nested=self.is_nested())
                self.must_move = False

    def _queue_round(self) -> None:
        if not self._round_is_queued and not self._run.stopped:
            self._round_is_queued = True
            self._last_round = self._run._tasks.spawn(self._round())

    async def _round(self) -> None:
        async with self._storing:
            self._round_is_queued = False
            try:
                if not self._failure:
                    await self._store_what_has_arrived()
            except Exception as error:
                self._failure = error

    async def _store_what_has_arrived(self) -> None:
        supersteps, self._supersteps = self._supersteps, []
        notes, self._notes = self._notes, []
        applied = {step.config["configurable"].get("checkpoint_id") for step in supersteps}
        # A checkpointer never lets go of a result, so one that an answer led to waits until the graph has applied it.
        results = {
            task_id: result
            for task_id, result in self.record.results.items()
            if result.checkpoint in applied
            or (task_id not in self.record.questions and task_id not in self.record.distrusted)
        }
        if results or not supersteps:
            # A result that is too large to carry changes no record, and still needs proof of ownership.
            await self._commit(always=bool(results))
        await asyncio.gather(*(self._save_result(task_id, result) for task_id, result in results.items()))
        for note in notes:
            await self._thread.checkpointer.aput_writes(*note)
        for superstep in supersteps:
            await self._save_superstep(superstep)
        if supersteps:
            await self._commit()

    async def _commit(self, *, always: bool = False) -> None:
        state, bookmark = self.record.to_json(), self._thread.bookmark(self.record.position)
        if always or state != self._acknowledged:
            await self._catch_up_events()
            self.must_move = await self._run._checkpoint_in_place(state, bookmark, nested=self.is_nested())
            self._acknowledged = state

    async def _save_result(self, task_id: str, result: Result) -> None:
        writes = self._originals.pop(task_id, None) or self.writes_of(result)
        address = Thread.address_in(result.thread, result.namespace, result.checkpoint)
        await self._thread.checkpointer.aput_writes(address, writes, task_id, result.task_path)
        if task_id not in self.record.questions and task_id not in self.record.distrusted:
            if self.record.results.get(task_id) is result:
                del self.record.results[task_id]
            self.record.forget_subgraphs(name for name in self.record.position if task_id in name)

    async def _save_superstep(self, step: Superstep) -> None:
        metadata = cast(CheckpointMetadata, {**step.metadata, MARK: self._run.id})
        await self._thread.checkpointer.aput(step.config, step.checkpoint, metadata, step.new_versions)
        self.record.move(step.namespace, step.checkpoint["id"])
        self.record.entries[step.namespace] = step.entry
        if not step.namespace:
            self.record.started = True
            # The first tasks may have begun while the input was being stored.
            if step.metadata.get("source") != "input":
                self.record.end_superstep()
