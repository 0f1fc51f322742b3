"""A DeltaChannel is rebuilt from every task's writes, so each must be in the checkpointer once, and be the owner's."""

from typing import Annotated, TypedDict

import pytest
from graphs import Owners, WatchedSaver, Work, chain, scenario, side_by_side, thread
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

DeltaChannel = pytest.importorskip("langgraph.channels.delta", reason="it is new in LangGraph 1.2").DeltaChannel


def extend(path, batches):
    return [*path, *(item for batch in batches for item in batch)]


@pytest.fixture(params=[2, 1000], ids=["snapshots", "no snapshots"])
def state(request):
    class State(TypedDict):
        path: Annotated[list, DeltaChannel(extend, snapshot_frequency=request.param)]

    return State


async def saved_path(graph):
    return (await graph.aget_state(thread("chat"))).values["path"]


@pytest.mark.parametrize("fate", ["drain", "kill", "cut_off"])
@scenario
async def test_each_write_counts_once_in_this_turn_and_the_next(sidecar, state, fate):
    work = Work("b")
    graph = chain(*map(work.node, "abc"), state=state, checkpointer=InMemorySaver())
    owners = Owners(sidecar, graph)
    await owners.submit("one", "chat")
    await work.began["b"].wait()
    await getattr(owners, fate)()
    work.release.set()
    first = await owners.path("one")
    assert first == ["one", *work.answers.values()]
    assert work.repeated == ([] if fate == "drain" else ["b"])
    assert await owners.turn("two") == [*first, "two", *work.answers.values()] == await saved_path(graph)


@scenario
async def test_a_zombie_that_finishes_first_leaves_no_write(sidecar, state):
    zombie, successor = Work("b"), Work("b")

    async def either(_):
        return {"path": ["zombie" + await zombie("b") if not zombie.calls else await successor("b")]}

    graph = chain(lambda _: {"path": ["a"]}, either, state=state, checkpointer=InMemorySaver())
    owners = Owners(sidecar, graph)
    await owners.submit("one", "chat")
    await zombie.began["b"].wait()
    await owners.cut_off()
    await successor.began["b"].wait()
    zombie.release.set()
    assert await owners.left.get() == "fenced"
    successor.release.set()
    assert await owners.path("one") == ["one", "a", "b#0"] == await saved_path(graph)
    assert await owners.turn("two") == ["one", "a", "b#0", "two", "a", "b#1"]


@pytest.mark.parametrize("nested", [False, True])
@scenario
async def test_a_finished_siblings_write_survives_a_kill(sidecar, state, nested):
    work, saver = Work("slow"), WatchedSaver()
    graph = side_by_side(state, fast=work.node("fast"), slow=work.node("slow"))
    if nested:
        inner = graph.copy({"checkpointer": None})

        async def call(_):
            return await inner.ainvoke({"path": []})

        graph = chain(call, state=state)
    graph = graph.copy({"checkpointer": saver})
    owners = Owners(sidecar, graph)
    await owners.submit("one", "chat")
    await saver.has("fast#")
    await owners.kill()
    assert (
        sorted(await owners.path("one")) == sorted(["one", *work.answers.values()]) == sorted(await saved_path(graph))
    )
    assert work.repeated == ["slow"]


@scenario
async def test_a_rejected_answer_and_an_update_from_outside(sidecar, state):
    graph = chain(lambda _: {"path": interrupt("what?")}, state=state, checkpointer=InMemorySaver())
    owners = Owners(sidecar, graph)
    for turn, answers in [("one", ["7", '["good"]']), ("two", ['["fine"]'])]:
        await owners.submit(turn, "chat")
        for answer in answers:
            await owners.client.answer(turn, (await owners.parked(turn))["what?"].key, answer)
        path = await owners.path(turn)
        await owners.left.get()
        await graph.aupdate_state(thread("chat"), {"path": ["edit"]})
    assert path == ["one", "good", "edit", "two", "fine"]
