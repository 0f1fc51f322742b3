"""Finds where a thread stands, from the ledger and from what was written to the checkpointer outside any run."""

import json
import logging
from collections.abc import AsyncIterator
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from .._errors import Expired
from .._run import Run
from ._record import Position, ends_with_its_task

log = logging.getLogger("agentdrain")

# A run puts this key in the metadata of each checkpoint. One without it was written from outside.
MARK = "agentdrain_run"
MAX_BOOKMARK = 8 << 10
PAGE = 20


def is_marked(saved: CheckpointTuple) -> bool:
    return MARK in saved.metadata


def parent_of(saved: CheckpointTuple) -> str | None:
    return saved.parent_config["configurable"]["checkpoint_id"] if saved.parent_config else None


class Thread:
    """The run's thread in the user's checkpointer."""

    def __init__(self, run: Run, checkpointer: BaseCheckpointSaver[Any]) -> None:
        self.id = run.key or run.id
        self.checkpointer = checkpointer
        self.subgraph_threads: dict[str, str] = {}
        """The thread of each subgraph that its caller has given one of its own, by namespace."""
        self._run = run

    def address(self, namespace: str, checkpoint: str | None = None) -> RunnableConfig:
        return self.address_in(self.subgraph_threads.get(namespace, self.id), namespace, checkpoint)

    @staticmethod
    def address_in(thread_id: str, namespace: str, checkpoint: str | None) -> RunnableConfig:
        address = {"thread_id": thread_id, "checkpoint_ns": namespace}
        return {"configurable": {**address, "checkpoint_id": checkpoint} if checkpoint else address}

    async def read(self, namespace: str, checkpoint: str) -> CheckpointTuple:
        if saved := await self.checkpointer.aget_tuple(self.address(namespace, checkpoint)):
            return saved
        raise LookupError(f"the checkpointer has lost checkpoint {checkpoint} of thread {self.id!r}")

    def bookmark(self, position: Position) -> str | None:
        """Returns what the next turn needs. A subgraph that does not fit goes on from its latest checkpoint."""
        if not self._run.key or "" not in position:
            return None
        lasting = {name: head for name, head in sorted(position.items()) if not ends_with_its_task(name)}
        while len(text := json.dumps(lasting, separators=(",", ":"))) > MAX_BOOKMARK:
            lasting.popitem()
        return text

    async def left_by_earlier_turns(self) -> Position | None:
        if not self._run.key:
            return None
        try:
            if bookmark := await self._run._read_optional("bookmark"):
                position = dict(json.loads(bookmark))
            elif (previous := await self._run.previous()) is not None:
                return dict(json.loads(previous)["position"])
            else:
                return None
        except Expired:
            return None
        except (ValueError, LookupError, TypeError):
            raise ValueError(f"the last turn of thread {self.id!r} did not return the result of run_graph") from None
        return None if await self._was_deleted(position) else position

    async def _was_deleted(self, position: Position) -> bool:
        """A bookmark never expires, so a thread that its user deleted would otherwise fail for ever.

        Within retention the turn still fails, since pods that share no checkpointer look just the same.
        """
        if not await self.checkpointer.aget_tuple(self.address("", position.get(""))):
            try:
                await self._run.previous()
            except Expired:
                log.warning("thread %r starts again: the checkpointer no longer has its last checkpoint", self.id)
                return True
        return False

    async def catch_up(self, namespace: str, head: str | None) -> str | None:
        """Returns the newest checkpoint that was built on `head` from outside, or else `head`."""
        if not head and not self._run.key:
            return None
        latest = await self.checkpointer.aget_tuple(self.address(namespace))
        if not latest or latest.checkpoint["id"] == head:
            return head
        if head:
            return await self._newest_built_on(namespace, head)
        while self._was_never_acknowledged(latest):
            if not (parent := parent_of(latest)):
                return None
            latest = await self.read(namespace, parent)
        return latest.checkpoint["id"]

    def _was_never_acknowledged(self, saved: CheckpointTuple) -> bool:
        """With no position, this run's checkpoints are a zombie's, and so is an input that led to nothing."""
        writer = saved.metadata.get(MARK)
        return writer == self._run.id or (writer is not None and saved.metadata.get("source") == "input")

    async def _newest_built_on(self, namespace: str, head: str) -> str:
        outside = [
            (saved.checkpoint["id"], parent_of(saved), saved.metadata.get("source"))
            async for saved in self._newer_than(namespace, head)
            if not is_marked(saved)
        ]
        # Version 0.1 marked nothing, so a superstep straight after one of its checkpoints may be a zombie's.
        head_is_marked = bool(outside) and is_marked(await self.read(namespace, head))
        line = [head]
        for checkpoint, parent, source in reversed(outside):
            if parent in line and (head_is_marked or parent != head or source != "loop"):
                line.append(checkpoint)
        if outside and outside[0][0] != line[-1]:
            message = "thread %r goes on from checkpoint %s, and ignores %s, which was not built on it"
            log.warning(message, self.id, line[-1], outside[0][0])
        return line[-1]

    async def _newer_than(self, namespace: str, head: str) -> AsyncIterator[CheckpointTuple]:
        """Reads in pages, since a checkpointer may load all that it lists."""
        before = None
        while page := [
            saved async for saved in self.checkpointer.alist(self.address(namespace), before=before, limit=PAGE)
        ]:
            for saved in page:
                if saved.checkpoint["id"] <= head:
                    return
                yield saved
            before = page[-1].config
