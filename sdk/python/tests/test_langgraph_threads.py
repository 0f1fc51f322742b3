"""Where a turn starts."""

import asyncio
import json

import pytest
from agentdrain import Expired, RunError
from agentdrain.langgraph._thread import MAX_BOOKMARK, Thread
from graphs import Owners, Work, chain, scenario, thread
from langgraph.checkpoint.base.id import uuid6
from langgraph.checkpoint.memory import InMemorySaver


def chat():
    return chain(lambda _: {"path": ["reply"]}, checkpointer=InMemorySaver())


async def latest(graph, thread_id="chat"):
    return (await graph.aget_state(thread(thread_id))).config["configurable"]["checkpoint_id"]


class StallingSaver(InMemorySaver):
    """Keeps back the first checkpoint that has a word in its path, as a pod that was cut off might."""

    def __init__(self, word):
        super().__init__()
        self.word, self.stalled, self.late = word, asyncio.Event(), None

    async def aput(self, config, checkpoint, *rest):
        if not self.late and self.word in checkpoint["channel_values"].get("path", ()):
            self.late = config, checkpoint, *rest
            self.stalled.set()
            await asyncio.Event().wait()
        return await super().aput(config, checkpoint, *rest)


@scenario
async def test_a_turn_reads_what_was_written_from_outside(sidecar):
    graph = chat()
    owners = Owners(sidecar, graph)
    await owners.turn("one")
    await graph.aupdate_state(thread("chat"), {"path": ["edit"]})
    assert await owners.turn("two") == ["one", "reply", "edit", "two", "reply"]
    for _ in range(8):
        await graph.ainvoke({"path": ["plain"]}, thread("chat"))
    assert (await owners.turn("three"))[5:] == ["plain", "reply"] * 8 + ["three", "reply"]


@pytest.mark.parametrize("edited", [False, True])
@scenario
async def test_a_turn_never_goes_on_from_a_zombie(sidecar, edited, caplog):
    saver = StallingSaver("reply")
    graph = chain(lambda _: {"path": ["reply"]}, lambda _: {"path": ["more"]}, checkpointer=saver)
    owners = Owners(sidecar, graph)
    await owners.submit("one", "chat")
    await saver.stalled.wait()
    await owners.kill()
    await owners.path("one")

    config, checkpoint, *rest = saver.late
    await saver.aput(config, {**checkpoint, "id": str(uuid6())}, *rest)
    if edited:
        await graph.aupdate_state(thread("chat"), {"path": ["edit"]}, as_node="n1")
    assert await owners.turn("two") == ["one", "reply", "more", "two", "reply", "more"]
    assert ("was not built on it" in caplog.text) == edited


@scenario
async def test_a_first_turn_does_not_take_its_own_zombie_for_an_older_thread(sidecar):
    class Forgetful(InMemorySaver):
        stalled = asyncio.Event()

        async def aput(self, *checkpoint):
            stored = await super().aput(*checkpoint)
            if not self.stalled.is_set():
                self.stalled.set()
                await asyncio.Event().wait()
            return stored

    graph = chat().copy({"checkpointer": Forgetful()})
    owners = Owners(sidecar, graph)
    await owners.submit("one", "chat")
    await Forgetful.stalled.wait()
    await owners.kill()
    assert await owners.path("one") == ["one", "reply"]
    steps = [state.metadata["step"] async for state in graph.aget_state_history(thread("chat"))]
    assert steps == [1, 0, -1, -1]


@scenario
async def test_the_turn_after_a_cancelled_one_sees_its_work_and_runs_none_of_its_nodes(sidecar):
    work = Work("think")

    async def book(state):
        return {"path": ["booked"] if state["path"][-1] == "one" else []}

    owners = Owners(sidecar, chain(book, work.node("think"), checkpointer=InMemorySaver()))
    await owners.submit("one", "chat")
    await work.began["think"].wait()
    await owners.client.cancel("one")
    assert await owners.turn("two") == ["one", "booked", "two", "think#1"]
    assert work.calls["think"] == 2


@scenario
async def test_the_turn_after_a_failed_one_sees_its_work(sidecar):
    def reply(state):
        assert state["path"][-2] != "two"

    owners = Owners(sidecar, chain(lambda _: {"path": ["booked"]}, reply, checkpointer=InMemorySaver()))
    await owners.turn("one")
    with pytest.raises(RunError):
        await owners.turn("two")
    assert await owners.turn("three") == ["one", "booked", "two", "booked", "three", "booked"]


@pytest.mark.parametrize("keeps_state", [None, True])
@scenario
async def test_a_thread_from_before_agentdrain_goes_on(sidecar, keeps_state):
    seen = []
    graph = chain(
        chain(lambda state: seen.append(state["path"]), checkpointer=keeps_state), checkpointer=InMemorySaver()
    )
    for word in ("old", "new"):
        expected = await graph.ainvoke({"path": [word]}, thread("plain"))
    await graph.ainvoke({"path": ["old"]}, thread("chat"))
    assert await Owners(sidecar, graph).turn("new") == expected["path"]
    assert seen[3] == seen[1]


@scenario
async def test_a_run_with_no_key_starts_empty(sidecar):
    graph = chat()
    await graph.ainvoke({"path": ["old"]}, thread("r"))
    assert await Owners(sidecar, graph).turn("r", key=None) == ["r", "reply"]


@scenario
async def test_start_from_names_the_first_checkpoint_and_updates_are_streamed(sidecar):
    graph = chat()
    await graph.ainvoke({"path": ["old"]}, thread("new"))
    owners = Owners(sidecar, graph, start_from={"": await latest(graph, "new")}, stream=["updates"])
    assert await owners.turn("new", key=None) == ["old", "reply", "new", "reply"]
    assert await owners.events("new") == [{"updates": {"n0": {"path": ["reply"]}}}]


@scenario
async def test_a_thread_that_the_first_version_left_goes_on_and_not_from_its_zombie(sidecar):
    graph = chain(lambda _: {"path": ["reply"]}, lambda _: {"path": ["more"]}, checkpointer=InMemorySaver())
    await graph.ainvoke({"path": ["one"]}, thread("chat"))
    head = await latest(graph)
    midway = await anext(graph.aget_state_history(thread("chat"), filter={"step": 1}))
    await graph.aupdate_state(midway.config, {"path": ["zombie"]}, as_node="n1")

    class Upgraded(Owners):
        async def handle(self, run):
            if run.id == "one":
                return json.dumps({"output": {"path": []}, "position": {"": head}})
            return await super().handle(run)

    owners = Upgraded(sidecar, graph)
    await owners.turn("one")
    assert await owners.turn("two") == ["one", "reply", "more", "two", "reply", "more"]


@scenario
async def test_a_run_that_the_first_version_checkpointed_ignores_its_zombie(sidecar):
    work = Work()
    graph = chain(work.node("a"), work.node("b"), checkpointer=InMemorySaver())
    await graph.ainvoke({"path": ["r"]}, thread("r"))
    midway = await anext(graph.aget_state_history(thread("r"), filter={"step": 1}))

    class Upgraded(Owners):
        async def handle(self, run):
            run.state = json.dumps({"position": {"": midway.config["configurable"]["checkpoint_id"]}}).encode()
            return await super().handle(run)

    assert await Upgraded(sidecar, graph).turn("r", key=None) == ["r", "a#0", "b#2"]


class AfterRetention(Owners):
    expired = True

    async def handle(self, run):
        async def previous():
            raise Expired

        if self.expired:
            run.previous = previous
        return await super().handle(run)


@scenario
async def test_a_deleted_thread_fails_aloud_until_its_last_result_has_expired(sidecar, caplog):
    graph = chat()
    owners = AfterRetention(sidecar, graph)
    await owners.turn("one")
    await graph.checkpointer.adelete_thread("chat")
    owners.expired = False
    with pytest.raises(RunError, match="the checkpointer has lost checkpoint"):
        await owners.turn("two")
    owners.expired = True
    assert await owners.turn("three") == ["three", "reply"]
    assert "thread 'chat' starts again" in caplog.text


@scenario
async def test_a_thread_whose_last_result_has_expired_goes_on(sidecar):
    graph = chat()
    await graph.ainvoke({"path": ["old"]}, thread("chat"))
    owners = AfterRetention(sidecar, graph)
    await owners.turn("one")
    assert await owners.turn("two") == ["old", "reply", "one", "reply", "two", "reply"]


@scenario
async def test_a_subgraph_with_its_own_state_takes_its_input_after_a_kill(sidecar):
    work, seen = Work("slow"), []
    inner = chain(lambda state: seen.append(state["path"][-1]), checkpointer=True)

    async def call(state):
        if state["path"][-1] == "two":
            await work("slow")
        await inner.ainvoke(state)

    owners = Owners(sidecar, chain(call, checkpointer=InMemorySaver()))
    await owners.turn("one")
    await owners.submit("two", "chat")
    await work.began["slow"].wait()
    await owners.kill()
    await owners.path("two")
    assert seen == ["one", "two"]


def test_a_bookmark_keeps_the_graphs_checkpoint_and_fits():
    class Keyed:
        key = "chat"

    position = {**{f"subgraph{n}": "x" * 36 for n in range(500)}, "": "root", "a:task": "passing"}
    bookmark = Thread(Keyed, InMemorySaver()).bookmark(position)
    assert len(bookmark) <= MAX_BOOKMARK
    assert json.loads(bookmark)[""] == "root"
    assert "passing" not in bookmark


class OwnersWithTheirOwnResult(Owners):
    async def handle(self, run):
        result = json.loads(await super().handle(run))
        return json.dumps({"output": result["output"]}).encode()


@scenario
async def test_a_thread_goes_on_when_its_handler_returns_no_position(sidecar):
    owners = OwnersWithTheirOwnResult(sidecar, chat())
    await owners.turn("one")
    assert await owners.turn("two") == ["one", "reply", "two", "reply"]
