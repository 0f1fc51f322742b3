"""Runs a LangGraph graph as a run, with its own checkpointer and its nodes unchanged.

A checkpointer knows no owner, so a pod that was cut off can go on writing to it. The run's checkpoint therefore
names the graph checkpoints that count, and holds their pending writes. Nothing else is ever read.
"""

import base64
import json
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.pregel import Pregel
from langgraph.types import Command, Interrupt, StreamMode
from pydantic_core import to_json

from ._run import Run

if TYPE_CHECKING:
    from collections.abc import AsyncGenerator

__all__ = ["run_graph"]

# The ID of the checkpoint that counts, for the graph ("") and each subgraph's namespace.
Heads = dict[str, str]
# A task's write: its channel, and its value's type and base64.
Write = tuple[str, str, str]


async def run_graph(
    graph: Pregel[Any, Any, Any, Any],
    run: Run,
    input: Any,
    *,
    config: RunnableConfig | None = None,
    context: Any = None,
    output: Callable[[Any], Any] = lambda values: values,
    stream: Sequence[StreamMode] = (),
    signal: str = "resume",
    start_from: Heads | None = None,
) -> bytes:
    """Runs or resumes a graph, in the thread that the run's key names. The handler must return what this returns.

    That is the JSON {"output", "position"}, and the thread's next turn goes on from it; with no earlier turn,
    from the position `start_from`. Each chunk of a mode in `stream` is emitted as the JSON {mode: chunk}. An
    interrupt is emitted as {"interrupt": {"id", "value"}}, and parks the run for `signal`.
    """
    if not isinstance(graph.checkpointer, BaseCheckpointSaver):
        raise ValueError("compile the graph with a checkpointer that every pod can reach")
    for part in (graph, *(subgraph for _, subgraph in graph.get_subgraphs(recurse=True))):
        if isinstance(part, Pregel) and (part.interrupt_before_nodes or part.interrupt_after_nodes):
            raise ValueError("a resumed graph would skip interrupt_before and interrupt_after: call interrupt()")

    configurable = {**(config or {}).get("configurable", {}), "thread_id": run.key or run.id}
    configurable.pop("checkpoint_id", None)
    if run.state is None:
        record = await _last_turn(run, start_from or {})
    elif (record := json.loads(run.state)).get("interrupt"):
        input = _answer(run, record["interrupt"])
    else:
        # Naming the checkpoint makes a subgraph that keeps its own state take its input, where it would else resume.
        input, configurable["checkpoint_id"] = None, record["position"][""]
    saver = _RunSaver(graph.checkpointer, run, record["position"], record.get("writes", []))

    values, interrupts = None, list[Interrupt]()
    chunks = graph.copy({"checkpointer": saver}).astream(
        input,
        {**(config or {}), "configurable": configurable},
        context=context,
        stream_mode=list({"values", "updates", *stream}),
        durability="sync",
    )
    async with aclosing(cast("AsyncGenerator[tuple[str, Any], None]", chunks)) as pairs:
        async for mode, chunk in pairs:
            if mode == "values":
                values = chunk
            elif mode == "updates":
                interrupts += chunk.get("__interrupt__", ())
            if mode in stream:
                await run.emit(to_json({mode: chunk}, fallback=repr))
    if interrupts:
        asked = interrupts[0]
        await run.emit(to_json({"interrupt": {"id": asked.id, "value": asked.value}}, fallback=repr))
        parked = {"position": saver.heads, "writes": saver.pending(), "interrupt": asked.id}
        await run.park(json.dumps(parked), signal)
    return to_json({"output": output(values), "position": saver.heads})


async def _last_turn(run: Run, default: Heads) -> dict[str, Any]:
    previous = await run.previous()
    try:
        return {"position": dict(default) if previous is None else json.loads(previous)["position"]}
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"the last turn of thread {run.key!r} did not return the result of run_graph") from None


def _answer(run: Run, interrupt_id: str) -> Command[Any] | None:
    """With no signal, as after an operator's retry, the graph asks again."""
    if not run.signal:
        return None
    try:
        value = json.loads(run.signal.payload)
    except ValueError:
        value = run.signal.payload.decode(errors="replace")
    return Command(resume={interrupt_id: value})


class _RunSaver(BaseCheckpointSaver[Any]):
    """Writes through to the user's checkpointer, and reads from it only what this run's owners wrote."""

    def __init__(self, inner: BaseCheckpointSaver[Any], run: Run, heads: Heads, pending: list[list[Any]]) -> None:
        super().__init__(serde=inner.serde)
        self._inner, self._run, self.heads = inner, run, heads
        self._writes: dict[str, dict[tuple[str, int], Write]] = {}
        for checkpoint_id, task_id, index, channel, kind, value in pending:
            self._writes.setdefault(checkpoint_id, {})[task_id, index] = channel, kind, value

    def pending(self) -> list[list[Any]]:
        return [[head, *at, *write] for head in self.heads.values() for at, write in self._writes.get(head, {}).items()]

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self._inner.get_next_version(current, channel)

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> "_RunSaver":
        self._inner = self._inner.with_allowlist(extra_allowlist)
        self.serde = self._inner.serde
        return self

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread, namespace = config["configurable"]["thread_id"], config["configurable"].get("checkpoint_ns", "")
        if not (head := self.heads.get(namespace)):
            return None
        where = {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": head}
        saved = await self._inner.aget_tuple({"configurable": where})
        if not saved:
            raise LookupError(f"the checkpointer has lost checkpoint {head} of thread {thread!r}")
        writes = [
            (task_id, channel, self.serde.loads_typed((kind, base64.b64decode(value))))
            for (task_id, _), (channel, kind, value) in self._writes.get(head, {}).items()
        ]
        return saved._replace(pending_writes=writes)

    async def alist(self, config: RunnableConfig | None, **_: Any) -> AsyncIterator[CheckpointTuple]:
        if config and (head := await self.aget_tuple(config)):
            yield head

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        self._run._raise_if_stopped()
        stored = await self._inner.aput(config, checkpoint, metadata, new_versions)
        namespace = config["configurable"].get("checkpoint_ns", "")
        self.heads[namespace] = checkpoint["id"]
        # Only between the outer graph's supersteps is no node in flight, for a handoff to cut short.
        if not namespace and metadata.get("source") == "loop":
            # A namespace with a task's ID in it ends with that task.
            self.heads = {name: head for name, head in self.heads.items() if ":" not in name}
            self._writes.clear()
            await self._run.checkpoint(json.dumps({"position": self.heads}))
        return stored

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self._run._raise_if_stopped()
        kept = self._writes.setdefault(config["configurable"]["checkpoint_id"], {})
        for position, (channel, value) in enumerate(writes):
            # As in any checkpointer: an error, interrupt or answer replaces the last, and other writes stand.
            index = WRITES_IDX_MAP.get(channel, position)
            if index < 0 or (task_id, index) not in kept:
                kind, data = self.serde.dumps_typed(value)
                kept[task_id, index] = channel, kind, base64.b64encode(data).decode()
        await self._inner.aput_writes(config, writes, task_id, task_path)
