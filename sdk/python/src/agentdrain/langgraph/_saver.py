"""The checkpointer that the graph sees."""

import sys
from collections.abc import Collection, Coroutine, Mapping, Sequence
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    PendingWrite,
)

from ._gate import Gate, task_id_in
from ._home import HomeLoop
from ._journal import Journal, Superstep
from ._questions import Questions
from ._record import ERROR, INPUT_TASK, INTERRUPT, RESUME, Entry, ends_with_its_task
from ._resuming import deduct_steps, keep_finished_tasks, take_input, withhold_durability
from ._thread import Thread, is_marked

# LangGraph 1.2 writes this beside an error that a node's error handler is to get.
HANDLED = "__error_source_node__"
# The write that shows that a task with no others has finished.
NO_WRITES = "__no_writes__"


class RunSaver(BaseCheckpointSaver[Any]):
    """Reads the checkpoints that the run's record names, and writes through the journal. It serves one pass."""

    def __init__(
        self, thread: Thread, journal: Journal, gate: Gate, questions: Questions, home: HomeLoop, *, continues: bool
    ) -> None:
        """`continues` says that the input is None or a Command, for which LangGraph stores no checkpoint."""
        super().__init__(serde=thread.checkpointer.serde)
        self._thread, self._journal, self._gate, self._questions, self._home = thread, journal, gate, questions, home
        self._record, self._continues = journal.record, continues
        self._entries: dict[str, Entry] = {}

    def get_next_version(self, current: Any, channel: None) -> Any:
        return self._thread.checkpointer.get_next_version(current, channel)

    def with_allowlist(self, extra_allowlist: Collection[tuple[str, ...]]) -> Self:
        self._thread.checkpointer = self._thread.checkpointer.with_allowlist(extra_allowlist)
        self.serde = self._thread.checkpointer.serde
        return self

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        keep_finished_tasks(sys._getframe(1))
        return await self._home.run(self._get(config))

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        keep_finished_tasks(sys._getframe(1))
        return self._home.block_on(self._get(config))

    async def aget_delta_channel_history(self, *, config: RunnableConfig, channels: Sequence[str]) -> Any:
        return await self._home.run(self._history(config, channels))

    def get_delta_channel_history(self, *, config: RunnableConfig, channels: Sequence[str]) -> Any:
        return self._home.block_on(self._history(config, channels))

    async def aput(self, config: RunnableConfig, *checkpoint: Any) -> RunnableConfig:
        return await self._home.run(self._put(config, *checkpoint))

    def put(self, config: RunnableConfig, *checkpoint: Any) -> RunnableConfig:
        return self._home.block_on(self._put(config, *checkpoint))

    def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> Coroutine[Any, Any, None]:
        """LangGraph calls this as a task ends, but may await it much later, so the call itself takes the writes."""
        self.put_writes(config, writes, task_id, task_path)
        return _nothing()

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        self._home.soon(self._take_outcome, config, list(writes), task_id, task_path)

    async def _get(self, config: RunnableConfig) -> CheckpointTuple | None:
        await self._journal.stored()
        namespace = config["configurable"].get("checkpoint_ns", "")
        if (thread_id := config["configurable"]["thread_id"]) != self._thread.id:
            self._thread.subgraph_threads[namespace] = thread_id
        if checkpoint := config["configurable"].get("checkpoint_id"):
            return await self._read(namespace, checkpoint)
        if namespace and not ends_with_its_task(namespace):
            await self._catch_up_subgraph(namespace)
        head = self._record.position.get(namespace)
        saved = await self._read(namespace, head) if head else None
        self._enter(namespace, config, saved)
        return saved

    async def _catch_up_subgraph(self, namespace: str) -> None:
        """Does for a subgraph that keeps its own state what the start of a turn does for the graph."""
        if namespace not in self._record.entries and not self._record.converted:
            head = self._record.position.get(namespace)
            if (newest := await self._thread.catch_up(namespace, head)) != head:
                self._record.move(namespace, newest)

    async def _read(self, namespace: str, checkpoint: str) -> CheckpointTuple:
        # Taken first, since a result leaves the record when the checkpointer gets it, which may be during the read.
        carried = {task: result for task, result in self._record.results.items() if result.checkpoint == checkpoint}
        saved = await self._thread.read(namespace, checkpoint)
        writes: list[PendingWrite] = [
            (task_id, channel, value)
            for task_id, channel, value in saved.pending_writes or ()
            if task_id not in carried and task_id not in self._record.distrusted
        ]
        taken = {task: value for task, channel, value in writes if channel == RESUME and task != INPUT_TASK}
        writes = [write for write in writes if write[1] != RESUME]
        for task_id, result in carried.items():
            writes += [(task_id, channel, value) for channel, value in self._journal.writes_of(result)]
        writes += [(task, RESUME, values) for task, values in self._questions.resume_values(checkpoint, taken).items()]
        return saved._replace(pending_writes=writes)

    def _enter(self, namespace: str, config: RunnableConfig, saved: CheckpointTuple | None) -> None:
        """Notes that a graph is starting, and lets it go on as if it had never left its last owner."""
        caller = task_id_in(config.get("metadata", {}).get("langgraph_checkpoint_ns", "")) if namespace else None
        step = saved.metadata["step"] + 1 if saved else -1
        # The gate makes any graph wait for its checkpoints, so it must not hold one that stores none until it exits.
        if withhold_durability(config) != "exit":
            self._gate.open_graph(namespace, caller, step)
        entry, first_step = self._record.entries.get(namespace), step
        if entry and entry.caller == caller:
            # A second entry in one pass is a node's retry, which LangGraph gives the whole limit.
            if entry.first_step is not None and namespace not in self._entries:
                first_step = entry.first_step
                deduct_steps(config, step - first_step)
            entry.first_step = first_step
        elif saved and namespace and not ends_with_its_task(namespace) and not self._was_interrupted_before(saved):
            # This is where an earlier call ended. LangGraph would resume it, and the new input would be lost.
            take_input(config)
        self._entries[namespace] = Entry(first_step, caller)

    @staticmethod
    def _was_interrupted_before(saved: CheckpointTuple) -> bool:
        """Says whether a subgraph stopped at an interrupt while no record tracked its caller."""
        return not is_marked(saved) and any(write[1] in (INTERRUPT, RESUME) for write in saved.pending_writes or ())

    async def _history(self, config: RunnableConfig, channels: Sequence[str]) -> Mapping[str, Any]:
        checkpointer: Any = self._thread.checkpointer  # The method is new in LangGraph 1.2.
        history: Mapping[str, Any] = await checkpointer.aget_delta_channel_history(config=config, channels=channels)
        return history

    async def _put(
        self, config: RunnableConfig, checkpoint: Checkpoint, metadata: CheckpointMetadata, versions: ChannelVersions
    ) -> RunnableConfig:
        namespace = config["configurable"].get("checkpoint_ns", "")
        graph = self._gate.graphs.get(namespace)
        for question in self._questions.answered_around(graph.caller if graph else None):
            question.derived_heads.setdefault(namespace, self._record.position.get(namespace))
        entry = self._entries.get(namespace) or Entry(None, None)
        self._journal.add_superstep(Superstep(namespace, config, checkpoint, metadata, versions, entry))
        self._gate.allow_step(namespace, metadata["step"] + 1)
        await self._journal.stored()
        # No task is in flight between the outer graph's supersteps.
        if not namespace and metadata.get("source") == "loop":
            await self._journal.offer_to_move()
        return self._thread.address(namespace, checkpoint["id"])

    def _take_outcome(self, config: RunnableConfig, writes: list[tuple[str, Any]], task_id: str, path: str) -> None:
        checkpoint = config["configurable"]["checkpoint_id"]
        task, outcome = self._gate.tasks.get(task_id), dict(writes)
        self._gate.leave(task_id)
        self._record.started |= self._continues
        if INTERRUPT in outcome:
            node = "|".join(part.partition(":")[0] for part in task.namespace.split("|")) if task else path
            taken = outcome.get(RESUME, [])
            self._questions.note_interrupt(task_id, node, checkpoint, outcome[INTERRUPT], taken)
            self._journal.add_note(config, [(INTERRUPT, outcome[INTERRUPT])], task_id, path)
            return
        self._questions.note_outcome(task_id, checkpoint, writes, task.caller if task else None)
        if ERROR in outcome and HANDLED not in outcome:
            self._journal.add_note(config, [(ERROR, outcome[ERROR])], task_id, path)
        # Answers stay out of the checkpointer, which could not forget one that is rejected.
        elif result := [write for write in writes if write[0] != RESUME]:
            self._journal.add_result(config, result, task_id, path)
        elif task_id != INPUT_TASK:
            self._journal.add_result(config, [(NO_WRITES, None)], task_id, path)


async def _nothing() -> None:
    pass
