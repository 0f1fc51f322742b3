"""What a kill or a planned stop repeats."""

import asyncio

import pytest
from agentdrain import RunError
from agentdrain.langgraph import _gate, _record
from graphs import Owners, State, WatchedSaver, Work, chain, scenario, side_by_side, thread
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.errors import GraphRecursionError
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.types import Command, RetryPolicy, Send

BRANCHES = [f"branch{n}" for n in range(9)]


def subgraph(work, saver):
    inner = chain(work.node("pay"), chain(work.node("deep"), work.node("slow"), work.node("next")))
    return chain(work.node("first"), inner, work.node("last"), checkpointer=saver)


def subgraph_with_state(work, saver):
    inner = chain(work.node("pay"), work.node("slow"), work.node("next"), checkpointer=True)
    return chain(inner, work.node("last"), checkpointer=saver)


def subgraph_on_a_thread(work, saver):
    loop = asyncio.get_running_loop()

    def blocking(name):
        return lambda _: {"path": [asyncio.run_coroutine_threadsafe(work(name), loop).result()]}

    inner = chain(blocking("pay"), blocking("slow"), blocking("next"))
    return chain(lambda state: inner.invoke(state), checkpointer=saver)


def sends_in_a_subgraph(work, saver):
    return chain(sends(work, None), checkpointer=saver)


def tasks_in_a_subgraph(work, saver):
    inner = tasks(work, None)

    async def call(state):
        return await inner.ainvoke(state)

    return chain(call, checkpointer=saver)


def sends(work, saver):
    async def branch(name):
        return {"path": [await work(name)]}

    builder = StateGraph(State).add_node(branch).add_node("next", work.node("next")).add_edge("branch", "next")
    builder.add_conditional_edges(START, lambda _: [Send("branch", name) for name in [*BRANCHES, "slow"]])
    return builder.compile(checkpointer=saver)


def tasks(work, saver):
    @task
    async def call(name):
        return await work(name)

    @entrypoint(checkpointer=saver)
    async def flow(_):
        paid = await call("pay")
        return {"path": ["r", paid, *await asyncio.gather(*map(call, [*BRANCHES, "slow"])), await call("next")]}

    return flow


SHAPES = pytest.mark.parametrize(
    "shape",
    [subgraph, subgraph_with_state, subgraph_on_a_thread, sends, tasks, sends_in_a_subgraph, tasks_in_a_subgraph],
)


async def only_slow_is_left(work, saver):
    await work.began["slow"].wait()
    await saver.has(*(work.answers[name] for name in BRANCHES if name in work.answers))


@SHAPES
@scenario
async def test_a_kill_repeats_no_more_than_plain_langgraph(sidecar, shape):
    plain, saver = Work("slow"), WatchedSaver()
    graph = shape(plain, saver)
    killed = asyncio.create_task(graph.ainvoke({"path": ["r"]}, thread("r"), durability="sync"))
    await only_slow_is_left(plain, saver)
    killed.cancel()
    await asyncio.wait([killed])
    expected = await graph.ainvoke(None, thread("r"), durability="sync")
    repeated = plain.repeated
    plain.release.set()

    work, saver = Work("slow"), WatchedSaver()
    owners = Owners(sidecar, shape(work, saver))
    await owners.submit()
    await only_slow_is_left(work, saver)
    await owners.kill()
    path = await owners.path()
    work.release.set()

    assert work.repeated == ["slow"]
    assert "slow" in repeated
    names = [answer.partition("#")[0] for answer in expected["path"]]
    assert path == [work.answers.get(name, name) for name in names]


@SHAPES
@scenario
async def test_a_planned_stop_repeats_nothing_and_begins_nothing_outside_a_function(sidecar, shape):
    work, saver = Work("slow", "next"), WatchedSaver()
    owners = Owners(sidecar, shape(work, saver))
    await owners.submit()
    await only_slow_is_left(work, saver)
    await owners.drain()
    work.release.set()
    await work.began["next"].wait()
    assert owners.run.epoch == (1 if shape in (subgraph_on_a_thread, tasks_in_a_subgraph) else 2)
    assert set(await owners.path()) == {"r", *work.answers.values()}
    assert work.repeated == []


@scenario
async def test_a_function_that_outlasts_the_stop_moves_between_the_steps_of_its_subgraph(pod):
    work = Work()

    async def step(state):
        await asyncio.sleep(0.05)
        return {"path": [await work(f"step{len(state['path'])}")]}

    builder = StateGraph(State).add_node(step).set_entry_point("step")
    inner = builder.add_conditional_edges("step", lambda _: "step" if owners.run.epoch == 1 else END).compile()

    async def node(_):
        return await inner.ainvoke({"path": []}, {"recursion_limit": 10_000})

    owners = Owners(pod().expect(""), chain(node, checkpointer=InMemorySaver()))
    await owners.submit()
    await work.began["step1"].wait()
    await owners.drain()
    assert await owners.path() == ["r", *work.answers.values()]
    assert (work.repeated, await owners.left.get()) == ([], "handed_off")


@pytest.mark.parametrize("limit", [None, 2])
@scenario
async def test_a_planned_stop_lets_a_sibling_finish(sidecar, limit):
    work, inner, saver = Work("slow"), Work("pay"), WatchedSaver()
    graph = side_by_side(slow=work.node("slow"), inner=chain(inner.node("pay"), inner.node("next")))
    owners = Owners(sidecar, graph.copy({"checkpointer": saver}), config={"max_concurrency": limit})
    await owners.submit()
    await asyncio.gather(work.began["slow"].wait(), inner.began["pay"].wait())
    await owners.drain()
    inner.release.set()
    await saver.has("pay#")
    work.release.set()
    await inner.began["next"].wait()
    assert owners.run.epoch == 2
    await owners.path()
    assert work.calls + inner.calls == {"slow": 1, "pay": 1, "next": 1}


@scenario
async def test_a_task_that_waits_for_a_held_one_does_not_deadlock_a_stop(sidecar, monkeypatch):
    monkeypatch.setattr(_gate, "PATIENCE", _gate.RECHECK)
    work = Work("pay")

    async def waits(_):
        await work.began["next"].wait()

    owners = Owners(sidecar, side_by_side(waits=waits, inner=chain(work.node("pay"), work.node("next"))))
    await owners.submit()
    await work.began["pay"].wait()
    await owners.drain()
    work.release.set()
    await owners.path()
    assert (work.repeated, await owners.left.get()) == ([], "handed_off")


@scenario
async def test_a_subgraph_with_no_checkpointer_moves_only_when_it_has_finished(sidecar):
    work = Work("slow")
    inner = chain(work.node("slow"), work.node("next"), checkpointer=False)
    owners = Owners(sidecar, chain(inner, work.node("last"), checkpointer=InMemorySaver()))
    await owners.submit()
    await work.began["slow"].wait()
    await owners.drain()
    work.release.set()
    await owners.path()
    assert (work.repeated, await owners.left.get()) == ([], "handed_off")


@pytest.mark.parametrize("own_work", ["model", "tool", "plain call"])
@scenario
async def test_a_stop_waits_for_a_node_whose_own_call_it_would_repeat(sidecar, own_work):
    work, model = Work("slow"), FakeListChatModel(responses=["first", "second"])
    inner = chain(work.node("slow"), work.node("next"))

    @tool
    async def pay() -> str:
        """Pays."""
        return await work("pay")

    @tool
    async def delegate() -> dict:
        """Calls the subgraph."""
        return await inner.ainvoke({"path": []})

    async def node(_):
        own = [(await model.ainvoke("hello")).content] if own_work == "model" else []
        if own_work == "tool":
            await pay.ainvoke({})
        elif own_work == "plain call":
            await work("pay")
        await delegate.ainvoke({})
        return {"path": [*own, owners.run.epoch]}

    owners = Owners(sidecar, chain(node, work.node("last"), checkpointer=InMemorySaver()))
    await owners.submit()
    await work.began["slow"].wait()
    await owners.drain()
    work.release.set()
    assert (await owners.path())[1:-1] == {"model": ["first", 1], "tool": [1], "plain call": [1]}[own_work]
    assert (work.repeated, await owners.left.get()) == ([], "handed_off")


@scenario
async def test_a_subgraph_that_is_given_another_thread_resumes_there(sidecar):
    work = Work("slow")
    inner = chain(work.node("pay"), work.node("slow"))

    async def node(state, config):
        return await inner.ainvoke(state, {**config, "configurable": {**config["configurable"], "thread_id": "other"}})

    owners = Owners(sidecar, chain(node, checkpointer=InMemorySaver()))
    await owners.submit()
    await work.began["slow"].wait()
    await owners.kill()
    await owners.path()
    assert work.repeated == ["slow"]


@scenario
async def test_retries_and_commands_to_a_parent_leave_nothing_in_flight(sidecar):
    work, failures = Work("slow"), [ConnectionError()]

    async def flaky(_):
        if failures:
            raise failures.pop()
        return Command(graph=Command.PARENT, goto="rest")

    builder = StateGraph(State).set_entry_point("flaky")
    builder.add_node("flaky", chain(flaky), retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    builder.add_node("rest", chain(work.node("slow"), work.node("next")))
    owners = Owners(sidecar, builder.compile(checkpointer=InMemorySaver()))
    await owners.submit()
    await work.began["slow"].wait()
    await owners.drain()
    work.release.set()
    await work.began["next"].wait()
    assert (owners.run.epoch, work.repeated) == (2, [])


@SHAPES
@scenario
async def test_a_zombies_result_is_never_read(sidecar, shape):
    work, saver = Work("slow"), WatchedSaver()
    late = Work("next")

    async def both(name):
        return await (late if name == "next" else work)(name)

    both.node = lambda name: (late if name == "next" else work).node(name)
    owners = Owners(sidecar, shape(both, saver))
    await owners.submit()
    await only_slow_is_left(work, saver)
    zombies = work.answers["slow"]
    await owners.cut_off()
    await late.began["next"].wait()
    work.release.set()
    assert await owners.left.get() == "fenced"
    await owners.kill()
    path = await owners.path()
    late.release.set()
    assert work.answers["slow"] in path
    assert zombies not in path


class Counted(State):
    remaining: RemainingSteps


def endless(work, seen):
    async def spin(state):
        seen.append(state["remaining"])
        await work(len(set(seen)))

    return StateGraph(Counted).add_node(spin).add_edge(START, "spin").add_edge("spin", "spin")


@pytest.mark.parametrize("nested", [False, True])
@scenario
async def test_the_recursion_limit_counts_across_owners(sidecar, nested):
    def build(work, seen):
        if nested:
            return chain(lambda _: None, endless(work, seen).compile(), checkpointer=InMemorySaver())
        return endless(work, seen).compile(checkpointer=InMemorySaver())

    plain, seen, work = [], [], Work(3, 6)
    with pytest.raises(GraphRecursionError):
        await build(Work(), plain).ainvoke({"path": []}, {**thread("r"), "recursion_limit": 8})

    owners = Owners(sidecar, build(work, seen), config={"recursion_limit": 8})
    await owners.submit()
    await work.began[3].wait()
    await owners.kill()
    await work.began[6].wait()
    await owners.drain()
    work.release.set()
    with pytest.raises(RunError, match="Recursion limit of 8"):
        await owners.path()
    assert seen == plain[:3] + plain[2:]


@scenario
async def test_a_subgraph_that_begins_after_a_kill_gets_the_whole_limit(sidecar):
    work, seen = Work("slow"), []
    graph = chain(work.node("a"), work.node("slow"), endless(Work(), seen).compile(), checkpointer=InMemorySaver())
    owners = Owners(sidecar, graph, config={"recursion_limit": 8})
    await owners.submit()
    await work.began["slow"].wait()
    await owners.kill()
    with pytest.raises(RunError, match="Recursion limit"):
        await owners.path()
    assert len(seen) == 8


@scenario
async def test_a_finished_tasks_chunks_survive_a_kill(sidecar):
    work, saver = Work("slow"), WatchedSaver()

    async def talks(_):
        get_stream_writer()("hello")
        return {"path": ["talked"]}

    graph = side_by_side(talks=talks, slow=work.node("slow")).copy({"checkpointer": saver})
    owners = Owners(sidecar, graph, stream=["custom", "updates"])
    await owners.submit()
    await saver.has("talked")
    await owners.kill()
    assert (await owners.events())[:2] == [{"custom": "hello"}, {"updates": {"talks": {"path": ["talked"]}}}]


@scenario
async def test_the_checkpoint_does_not_grow_with_the_tasks(sidecar):
    sizes = []

    @task
    async def call():
        sizes.append(len(await owners.run._read("state")))
        return "x" * 1000

    @entrypoint(checkpointer=InMemorySaver())
    async def flow(_):
        return {"path": [await call() for _ in range(30)]}

    owners = Owners(sidecar, flow)
    assert len(await owners.turn("r")) == 30
    assert max(sizes) == sizes[1]


@scenario
async def test_a_result_too_large_for_the_checkpoint_is_kept_by_the_saver(sidecar, monkeypatch):
    monkeypatch.setattr(_record, "MAX_CARRIED", 0)
    work, saver = Work("slow"), WatchedSaver()
    owners = Owners(sidecar, sends(work, saver))
    await owners.submit()
    await only_slow_is_left(work, saver)
    await owners.kill()
    await owners.path()
    assert work.repeated == ["slow"]


@scenario
async def test_a_result_that_the_saver_failed_to_take_is_not_made_again(sidecar):
    class Flaky(InMemorySaver):
        down = True

        async def aput_writes(self, config, writes, *rest):
            if self.down and "pay" in repr(writes):
                raise ConnectionError("the database is down")
            await super().aput_writes(config, writes, *rest)

    work, saver = Work(), Flaky()
    owners = Owners(sidecar, chain(work.node("pay"), work.node("next"), checkpointer=saver))
    with pytest.raises(RunError, match="the database is down"):
        await owners.turn("r")
    saver.down = False
    await owners.client.retry("r")
    assert await owners.path() == ["r", "pay#0", "next#1"]


@scenario
async def test_the_users_callbacks_are_called_once(sidecar):
    class Names(BaseCallbackHandler):
        def __init__(self):
            self.seen = []

        def on_chain_start(self, *_, name=None, **__):
            self.seen.append(name)

    bound, given = Names(), Names()
    graph = chain(lambda _: None, checkpointer=InMemorySaver()).with_config(callbacks=[bound])
    await Owners(sidecar, graph, config={"callbacks": [given]}).turn("r")
    assert (bound.seen.count("n0"), given.seen.count("n0")) == (1, 1)
