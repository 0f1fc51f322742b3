"""Runs a LangGraph graph as a run, with its own checkpointer and its nodes unchanged.

A checkpointer knows no owner, so a pod that was cut off can go on writing to it. The run's checkpoint (_record)
therefore names the graph checkpoints that count. The graph reads and writes through _saver, _journal stores each
superstep and finished task, and _gate keeps the next task from beginning before that, or while the run must move.
"""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from functools import partial
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import Pregel
from langgraph.types import Command, StreamMode
from pydantic_core import to_json

from .._run import Run
from ._events import Events
from ._gate import Gate, GateCallbacks
from ._home import HomeLoop
from ._journal import Journal
from ._nodes import only_delegates
from ._questions import Questions
from ._record import INTERRUPT, Position
from ._saver import RunSaver
from ._start import load_record
from ._thread import Thread

__all__ = ["run_graph"]

Graph = Pregel[Any, Any, Any, Any]

NO_BREAKPOINTS = "a resumed graph would skip interrupt_before and interrupt_after: call interrupt()"


async def run_graph(
    graph: Graph,
    run: Run,
    input: Any,
    *,
    config: RunnableConfig | None = None,
    context: Any = None,
    output: Callable[[Any], Any] = lambda values: values,
    stream: Sequence[StreamMode] = (),
    signal: str = "resume",
    start_from: Position | None = None,
) -> bytes:
    """Runs or resumes a graph, in the thread that the run's key names. The handler must return what this returns.

    That is the JSON {"output", "position"}. A thread of which the ledger knows nothing goes on from the position
    `start_from`, or else from its latest checkpoint. Each chunk of a mode in `stream` is emitted as the JSON
    {mode: chunk}. An interrupt is a question, and is emitted as {"interrupt": {"id", "value", "key"}}. A signal
    named `signal` may stand for an answer.
    """
    thread, home, events = Thread(run, _checkpointer_of(graph)), HomeLoop(run), Events(run, stream)
    journal = Journal(run, thread, await load_record(run, thread, start_from), events.catch_up)
    questions = Questions(run, thread, journal, signal)
    while True:
        await questions.begin_pass()
        gate, given = Gate(journal, partial(only_delegates, graph)), None if journal.record.started else input
        saver = RunSaver(thread, journal, gate, questions, home, continues=isinstance(given, Command | None))
        changes = {
            "checkpointer": saver,
            # An eager stream gives each chunk as it is made, and not when some task ends.
            "stream_eager": graph.stream_eager or bool(stream),
            # LangGraph 1.1 would drop these for the call's callbacks, and 1.2 would add them, so _configure has them.
            "config": {**(graph.config or {}), "callbacks": None},
        }
        chunks = graph.copy(changes).astream(
            given,
            _configure(graph, config or {}, thread, GateCallbacks(gate, home)),
            context=context,
            stream_mode=list({"values", "updates", *stream}),
            durability="sync",
        )
        try:
            values, interrupted = await _read(cast("AsyncGenerator[tuple[str, Any], None]", chunks), events)
        except Exception as error:
            await journal.stored()
            if gate.cut_short:
                await journal.offer_to_move()
            if not await questions.reject_answers(error):
                raise
            continue
        if await questions.end_pass():
            continue
        if interrupted:
            raise ValueError(NO_BREAKPOINTS)
        return to_json({"output": output(values), "position": journal.record.position})


def _checkpointer_of(graph: Graph) -> BaseCheckpointSaver[Any]:
    if not isinstance(graph.checkpointer, BaseCheckpointSaver):
        raise ValueError("compile the graph with a checkpointer that every pod can reach")
    for part in (graph, *(subgraph for _, subgraph in graph.get_subgraphs(recurse=True))):
        if isinstance(part, Pregel) and (part.interrupt_before_nodes or part.interrupt_after_nodes):
            raise ValueError(NO_BREAKPOINTS)
    return graph.checkpointer


def _configure(graph: Graph, config: RunnableConfig, thread: Thread, gate: GateCallbacks) -> RunnableConfig:
    configurable = {**config.get("configurable", {}), "thread_id": thread.id}
    configurable.pop("checkpoint_id", None)
    callbacks = merge_configs(graph.config, config, {"callbacks": [gate]})["callbacks"]
    return {**config, "configurable": configurable, "callbacks": callbacks}


async def _read(chunks: AsyncGenerator[tuple[str, Any], None], events: Events) -> tuple[Any, bool]:
    """Returns the graph's last state, and whether it stopped short of its end."""
    values, interrupted = None, False
    async with aclosing(chunks):
        async for mode, chunk in chunks:
            if mode == "values":
                values = chunk
            elif mode == "updates":
                interrupted |= INTERRUPT in chunk
            await events.emit(mode, chunk)
    return values, interrupted
