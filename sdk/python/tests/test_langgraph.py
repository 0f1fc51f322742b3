import asyncio
import json
import operator
import sys
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from agentdrain import Agent, RunError
from agentdrain.langgraph import run_graph
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.types import interrupt

GRAPH = sys.executable, Path(__file__).parent / "agents/graph.py"


def finish(pod):
    last = pod(*GRAPH, "none")
    assert json.loads(last.expect("result"))["output"] == {"path": ["input", "a", "b", "c"]}
    assert last.stop() == 0
    return last


def test_a_sigterm_runs_no_node_twice(pod):
    first = pod(*GRAPH, "drain")
    first.expect("node b")
    assert first.stop() == 0
    assert (first.said("node"), finish(pod).said("node")) == (["a", "b"], ["c"])


def test_a_sigkill_repeats_only_the_node_in_flight(pod):
    first = pod(*GRAPH, "hang")
    first.expect("node b")
    first.kill()
    assert finish(pod).said("node") == ["b", "c"]


def test_an_unacknowledged_checkpoint_and_its_pending_writes_are_ignored(pod):
    pod(*GRAPH, "zombie").wait()
    last = finish(pod)
    assert last.said("latest") == ["input a zombie"]
    assert last.said("node") == ["b", "c"]


class State(TypedDict):
    path: Annotated[list, operator.add]


def chain(*nodes, **options):
    named = [(f"n{i}", node) for i, node in enumerate(nodes)]
    return StateGraph(State).add_sequence(named).set_entry_point("n0").compile(**options)


def drive(address, graph, scenario, **options):
    async def main():
        agent = Agent(address)

        @agent.handler("graph")
        async def handle(run):
            return await run_graph(graph, run, {"path": [run.id]}, output=lambda values: values["path"], **options)

        async with asyncio.timeout(60), agent:
            await scenario(agent)

    asyncio.run(main())


async def output(agent, run_id):
    return json.loads(await agent.result(run_id))["output"]


async def parked(agent, run_id, epoch):
    while (info := await agent.describe(run_id)).state != "Parked" or info.epoch != epoch:
        assert not info.ended, await agent.result(run_id)


def test_a_turn_goes_on_from_the_last_and_not_from_a_zombie(sidecar):
    graph = chain(lambda _: {"path": ["reply"]}, checkpointer=InMemorySaver())

    async def scenario(agent):
        await agent.submit("one", "graph", key="chat")
        await agent.result("one")
        late = await graph.ainvoke({"path": ["zombie"]}, {"configurable": {"thread_id": "chat"}})
        assert late["path"] == ["one", "reply", "zombie", "reply"]
        await agent.submit("two", "graph", key="chat")
        assert await output(agent, "two") == ["one", "reply", "two", "reply"]

    drive(sidecar, graph, scenario)


@pytest.mark.parametrize("nested", [False, True])
def test_interrupts_park_and_signals_resume(sidecar, nested):
    visits = []

    def sibling(_):
        visits.append("sibling")
        return {"path": ["sibling"]}

    def ask(_):
        return {"path": [interrupt("send it?"), interrupt("really?")]}

    builder = StateGraph(State).add_node("ask", chain(lambda _: visits.append("inner"), ask) if nested else ask)
    builder.add_node(sibling).set_entry_point("ask").set_entry_point("sibling")

    async def scenario(agent):
        await agent.submit("r", "graph")
        await parked(agent, "r", epoch=1)
        async with aclosing(agent.follow("r")) as events:
            assert json.loads((await anext(events)).data)["interrupt"]["value"] == "send it?"
        await agent.signal("r", "resume", "false", id="1")
        await parked(agent, "r", epoch=2)
        await agent.signal("r", "resume", "plain text", id="2")
        assert (await output(agent, "r"))[-3:] == [False, "plain text", "sibling"]

    drive(sidecar, builder.compile(checkpointer=InMemorySaver()), scenario)
    assert sorted(visits) == (["inner", "sibling"] if nested else ["sibling"])


def test_parallel_interrupts_are_asked_one_at_a_time(sidecar):
    builder = StateGraph(State)
    for name in "ab":
        builder.add_node(name, lambda _, name=name: {"path": [[name, interrupt(name)]]}).set_entry_point(name)

    async def scenario(agent):
        await agent.submit("r", "graph")
        async for event in agent.follow("r"):
            if event.kind == "data":
                asked = json.loads(event.data)["interrupt"]
                await agent.signal("r", "resume", {"a": "null", "b": "{}"}[asked["value"]], id=asked["id"])
        assert await output(agent, "r") == ["r", ["a", None], ["b", {}]]

    drive(sidecar, builder.compile(checkpointer=InMemorySaver()), scenario)


def test_an_older_thread_is_adopted_and_its_updates_are_streamed(sidecar):
    graph, thread = chain(lambda _: {"path": ["reply"]}, checkpointer=InMemorySaver()), {"thread_id": "chat"}
    graph.invoke({"path": ["old"]}, {"configurable": thread})
    last = graph.get_state({"configurable": thread}).config["configurable"]["checkpoint_id"]

    async def scenario(agent):
        await agent.submit("new", "graph", key="chat")
        assert await output(agent, "new") == ["old", "reply", "new", "reply"]
        events = [json.loads(event.data) async for event in agent.follow("new") if event.kind == "data"]
        assert events == [{"updates": {"n0": {"path": ["reply"]}}}]

    drive(sidecar, graph, scenario, start_from={"": last}, stream=["updates"])


def test_a_subgraph_with_its_own_state_takes_its_input_after_a_retry(sidecar):
    seen, failures = [], [None, RuntimeError("overloaded"), None]

    def inner(state):
        if failure := failures.pop(0):
            raise failure
        seen.append(state["path"][-1])

    async def scenario(agent):
        await agent.submit("one", "graph", key="chat")
        await agent.submit("two", "graph", key="chat")
        with pytest.raises(RunError, match="overloaded"):
            await agent.result("two")
        await agent.retry("two")
        await agent.result("two")

    drive(sidecar, chain(chain(inner, checkpointer=True), checkpointer=InMemorySaver()), scenario)
    assert seen == ["one", "two"]


def test_a_static_breakpoint_is_refused(sidecar):
    async def scenario(agent):
        await agent.submit("r", "graph")
        with pytest.raises(RunError, match="interrupt_before"):
            await agent.result("r")

    drive(sidecar, chain(lambda _: None, checkpointer=InMemorySaver(), interrupt_before=["n0"]), scenario)
