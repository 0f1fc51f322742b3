"""Lets a task begin only when all before it is stored, and holds it back while the run must move."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler

from ._home import HomeLoop
from ._journal import Journal

# How often a held run asks whether it still must move, in seconds.
RECHECK = 1.0
# How long held tasks wait with nothing else changing, before they are taken to be what the others are waiting for.
PATIENCE = 30.0


def task_id_in(namespace: str) -> str:
    return namespace.rpartition(":")[2]


@dataclass
class Graph:
    """The outer graph or a subgraph, while it runs."""

    caller: "Task | None"
    step: int
    """The latest step whose checkpoint the journal has been given."""


@dataclass(eq=False)
class Task:
    """A node or a functional task, from its arrival at the gate until LangGraph gives its outcome."""

    namespace: str
    caller: "Task | None"
    graph: Graph
    step: int
    parent_run: UUID | None
    held: bool = True
    returned: bool = False
    tool_calls: int = 0
    has_own_work: bool = False
    """It has called a model or a tool itself, which a move from inside it would repeat."""
    may_have_own_work: bool = False
    """It is a function that has called a subgraph or a task. Nothing shows what else it has done."""

    def callers(self) -> list["Task"]:
        return [self.caller, *self.caller.callers()] if self.caller else []


class Gate:
    def __init__(self, journal: Journal, only_delegates: Callable[[str], bool]) -> None:
        self._journal, self._only_delegates = journal, only_delegates
        journal.is_nested = lambda: any(task.may_have_own_work and not task.returned for task in self.tasks.values())
        self.tasks: dict[str, Task] = {}
        """By ID."""
        self.graphs: dict[str, Graph] = {}
        """By namespace."""
        self.cut_short = False
        """A task was cancelled while it was held, as by its own timeout."""

        self._changed = asyncio.Event()
        self._deciding = asyncio.Lock()
        self._stuck: set[Task] = set()

    def open_graph(self, namespace: str, caller_id: str | None, step: int) -> None:
        # A subgraph that keeps its state has one namespace for all its calls, which may overlap.
        self.graphs.setdefault(namespace, Graph(None, step)).caller = self.tasks.get(caller_id or "")
        self.allow_step(namespace, step)

    def _note_call(self, caller: Task | None) -> None:
        if caller:
            caller.may_have_own_work = not self._only_delegates(caller.namespace)

    def allow_step(self, namespace: str, step: int) -> None:
        if graph := self.graphs.get(namespace):
            graph.step = max(graph.step, step)
            self._note_change()

    async def enter(self, task: Task) -> None:
        self.tasks[task_id_in(task.namespace)] = task
        self._note_call(task.caller)
        self._note_change()
        try:
            # LangGraph passes a checkpoint on in the background, so its tasks can get here first.
            while task.graph.step < task.step:
                await self._changed.wait()
            await self._journal.stored()
            if self._journal.must_move and not any(caller.has_own_work for caller in task.callers()):
                async with self._deciding:
                    await self._wait_for_the_move()
        except BaseException:
            self.cut_short |= self._journal.must_move
            self.leave(task_id_in(task.namespace))
            raise
        task.held = False

    def leave(self, task_id: str) -> None:
        if task := self.tasks.pop(task_id, None):
            self.graphs.pop(task.namespace, None)
        self._note_change()

    def _note_change(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _in_flight(self) -> set[Task]:
        """Returns the tasks whose work a move would lose. One that waits for another is resumed inside it."""
        waiting = {task.caller for task in self.tasks.values() if not task.returned}
        return {task for task in self.tasks.values() if not task.held and (task.has_own_work or task not in waiting)}

    async def _wait_for_the_move(self) -> None:
        """Returns only if the run is to stay, or if the tasks in flight seem to need those that are held."""
        unchanged_for = 0.0
        while self._journal.must_move:
            in_flight = self._in_flight()
            if self._stuck and self._stuck <= in_flight:
                return
            if not in_flight:
                await self._journal.offer_to_move()
            elif unchanged_for >= PATIENCE:
                self._stuck = in_flight
            elif await self._changes_within(RECHECK):
                unchanged_for = 0.0
            else:
                unchanged_for += RECHECK
                await self._journal.ask_again()

    async def _changes_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self._changed.wait()
        return False


class GateCallbacks(BaseCallbackHandler):
    """Brings each task to the gate. LangGraph waits for a task's callbacks before it calls the task."""

    run_inline = raise_error = True
    ignore_retriever = ignore_retry = ignore_custom_event = True

    def __init__(self, gate: Gate, home: HomeLoop) -> None:
        self._gate, self._home = gate, home
        self._graph_run: UUID | None = None
        self._running: dict[UUID, Task] = {}
        self._tool_callers: dict[UUID, Task] = {}
        self._returned: dict[UUID | None, list[Task]] = {}

    @property
    def on_chain_start(self) -> Callable[..., Any]:
        """A task on the event loop awaits the gate, and one on another thread blocks on it."""
        return self._await_gate if self._home.is_current else self._block_on_gate

    async def _await_gate(self, *_: Any, run_id: UUID, **details: Any) -> None:
        # LangChain runs this on a loop of its own when an async node makes a blocking call.
        if self._home.is_current and (task := self._recognize(run_id, **details)):
            await self._enter(run_id, task)

    def _block_on_gate(self, *_: Any, run_id: UUID, **details: Any) -> None:
        if task := self._recognize(run_id, **details):
            self._home.block_on(self._enter(run_id, task))

    async def _enter(self, run_id: UUID, task: Task) -> None:
        await self._gate.enter(task)
        self._running[run_id] = task

    def _recognize(
        self,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        name: str | None = None,
        metadata: dict[str, Any] | None = None,
        **_: Any,
    ) -> Task | None:
        """Returns a task if this is the start of one whose result the journal will get."""
        self._graph_run = self._graph_run or run_id
        if not metadata or name != metadata.get("langgraph_node") or "langgraph_checkpoint_ns" not in metadata:
            return None
        namespace = metadata["langgraph_checkpoint_ns"]
        if (known := self._gate.tasks.get(task_id_in(namespace))) and not known.returned:
            return None
        around = namespace.rpartition("|")[0]
        # The path of a functional task ends with True. It belongs to its caller's graph.
        if metadata["langgraph_path"][-1] is True:
            caller = self._gate.tasks.get(task_id_in(around))
            return Task(namespace, caller, caller.graph, caller.step, parent_run_id) if caller else None
        graph = self._gate.graphs.get(around)
        # A node may call a graph that has a thread of its own, whose tasks look like the outer graph's.
        if graph and (graph.caller or parent_run_id == self._graph_run):
            return Task(namespace, graph.caller, graph, metadata["langgraph_step"], parent_run_id)
        return None

    def on_llm_start(self, *_: Any, metadata: dict[str, Any] | None = None, **__: Any) -> None:
        if task := self._task_around(metadata):
            task.has_own_work = True

    on_chat_model_start = on_llm_start

    def on_tool_start(self, *_: Any, run_id: UUID, metadata: dict[str, Any] | None = None, **__: Any) -> None:
        # A task's only tool may be what calls the subgraph, so it counts as work of its own once it has ended.
        if task := self._task_around(metadata):
            task.tool_calls += 1
            task.has_own_work |= task.tool_calls > 1
            self._tool_callers[run_id] = task

    def on_tool_end(self, *_: Any, run_id: UUID, **__: Any) -> None:
        if task := self._tool_callers.pop(run_id, None):
            task.has_own_work = True

    on_tool_error = on_tool_end

    def _task_around(self, metadata: dict[str, Any] | None) -> Task | None:
        return self._gate.tasks.get(task_id_in((metadata or {}).get("langgraph_checkpoint_ns", "")))

    def on_chain_end(self, _: Any, *, run_id: UUID, **__: Any) -> None:  # type: ignore[override]
        self._home.soon(self._note_return, run_id)

    on_chain_error = on_chain_end  # type: ignore[assignment]

    def _note_return(self, run_id: UUID) -> None:
        if task := self._running.pop(run_id, None):
            task.returned = True
            self._returned.setdefault(task.parent_run, []).append(task)
        # LangGraph gives no outcome for a task that was cancelled, or that sent a command to its parent graph.
        for task in self._returned.pop(run_id, ()):
            if self._gate.tasks.get(task_id_in(task.namespace)) is task:
                self._gate.leave(task_id_in(task.namespace))
