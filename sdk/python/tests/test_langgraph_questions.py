"""Interrupts, as questions."""

import json

import pytest
from agentdrain import Conflict, RunError
from agentdrain.langgraph._record import pack
from graphs import Owners, Work, chain, scenario, side_by_side, thread
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.types import Command, interrupt


def asks(*questions):
    return lambda _: {"path": [interrupt(question) for question in questions]}


async def answer(owners, question, value):
    """Waits for the run to park, and answers. It returns the questions that were open."""
    questions = await owners.parked()
    await owners.client.answer("r", questions[question].key, json.dumps(value))
    return questions


@pytest.mark.parametrize("nested", [False, True])
@scenario
async def test_a_node_asks_again_and_again(sidecar, nested):
    work, values = Work(), [None, False, 0, "", {}, []]
    ask = asks(*range(len(values)))
    graph = side_by_side(ask=chain(work.node("inner"), ask) if nested else ask, sibling=work.node("sibling"))
    owners = Owners(sidecar, graph)
    await owners.submit()
    for number, value in enumerate(values):
        assert list(await answer(owners, number, value)) == [number]
    assert json.dumps((await owners.path())[-7:-1]) == json.dumps(values)
    assert work.repeated == []

    events = [event["interrupt"] for event in await owners.events()]
    first = events[0]["id"]
    keys = [first, *(f"{first}.{n}" for n in range(2, 7))]
    assert events == [{"id": first, "value": number, "key": key} for number, key in enumerate(keys)]


@pytest.mark.parametrize("functional", [False, True])
@scenario
async def test_parallel_interrupts_are_open_at_once_and_answered_in_any_order(sidecar, functional):
    @task
    def ask(name):
        return interrupt(name)

    @entrypoint(checkpointer=InMemorySaver())
    def flow(state):
        return {"path": state["path"] + [future.result() for future in [ask(name) for name in "abc"]]}

    owners = Owners(sidecar, flow if functional else side_by_side(**{name: asks(name) for name in "abc"}))
    await owners.submit()
    for name, still_open in [("c", "abc"), ("a", "ab"), ("b", "b")]:
        assert sorted(await answer(owners, name, name.upper())) == list(still_open)
    assert await owners.path() == ["r", "A", "B", "C"]
    assert sorted(event["interrupt"]["value"] for event in await owners.events()) == list("abc")


@scenario
async def test_a_second_approval_does_not_answer_the_next_question(sidecar):
    owners = Owners(sidecar, chain(asks("refund?"), asks("delete?"), checkpointer=InMemorySaver()), signal="approve")
    await owners.submit()
    await owners.parked()
    await owners.client.signal("r", "approve", "plain text", id="alice")
    questions = await owners.parked()
    with pytest.raises(Conflict):
        await owners.client.signal("r", "approve", "yes", id="bob")
    await owners.client.signal("r", "approve", "false", id=questions["delete?"].key)
    assert await owners.path() == ["r", "plain text", False]


@scenario
async def test_an_answer_outlives_a_kill(sidecar):
    work = Work("slow")

    async def ask(_):
        first = interrupt("first?")
        await work("slow")
        return {"path": [first, interrupt("second?")]}

    owners = Owners(sidecar, chain(ask, checkpointer=InMemorySaver()))
    await owners.submit()
    await answer(owners, "first?", 1)
    await work.began["slow"].wait()
    await owners.kill()
    await answer(owners, "second?", 2)
    assert await owners.path() == ["r", 1, 2]


def in_the_node():
    return chain(lambda _: {"path": [int(interrupt("how many?"))]}, checkpointer=InMemorySaver())


def in_a_subgraph():
    return chain(chain(lambda _: {"path": [int(interrupt("how many?"))]}), checkpointer=InMemorySaver())


def in_the_reducer():
    def ask(_):
        given = interrupt("how many?")
        return {"path": [int(given)] if given.isdigit() else given}

    return chain(ask, checkpointer=InMemorySaver())


def in_a_subgraphs_reducer():
    return chain(in_the_reducer().copy({"checkpointer": None}), checkpointer=InMemorySaver())


def in_a_subgraph_that_was_given_it():
    inner = chain(lambda state: {"path": state["path"]}, lambda state: {"path": [int(state["path"][0])]})

    async def ask(_):
        return await inner.ainvoke({"path": [interrupt("how many?")]})

    return chain(ask, checkpointer=InMemorySaver())


def after_a_task_that_was_given_it():
    @task
    async def strip(text):
        return text.strip()

    @entrypoint(checkpointer=InMemorySaver())
    async def flow(_):
        return {"path": [int(await strip(interrupt("how many?")))]}

    return flow


@pytest.mark.parametrize(
    "rejecting",
    [
        in_the_node,
        in_a_subgraph,
        in_the_reducer,
        in_a_subgraphs_reducer,
        in_a_subgraph_that_was_given_it,
        after_a_task_that_was_given_it,
    ],
)
@scenario
async def test_a_rejected_answer_opens_its_question_again(sidecar, rejecting, caplog):
    owners = Owners(sidecar, rejecting())
    await owners.submit()
    first = await answer(owners, "how many?", "three")
    await answer(owners, "how many?", "four")
    again = await answer(owners, "how many?", "3")
    assert again["how many?"].key == first["how many?"].key
    assert again["how many?"].rejected.startswith(("ValueError: invalid literal", "TypeError: can only concatenate"))
    path = await owners.path()
    assert path[-1] == 3
    assert not {"three", "four"} & set(path)
    assert caplog.text.count("run 'r' rejected the answer") == 2


@scenario
async def test_the_same_answer_again_repeats_no_task(sidecar):
    work, failures = Work(), [ConnectionError("overloaded")]

    @task
    async def pay(_):
        return await work("pay")

    @entrypoint(checkpointer=InMemorySaver())
    async def flow(_):
        paid = await pay(interrupt("pay?"))
        if failures:
            raise failures.pop()
        return {"path": [paid]}

    owners = Owners(sidecar, flow)
    await owners.submit()
    for _ in range(2):
        await answer(owners, "pay?", True)
    assert await owners.path() == ["pay#0"]


@scenario
async def test_a_later_nodes_failure_is_not_blamed_on_the_answer(sidecar):
    owners = Owners(sidecar, chain(asks("go?"), lambda _: 1 / 0, checkpointer=InMemorySaver()))
    await owners.submit()
    await answer(owners, "go?", True)
    with pytest.raises(RunError, match="ZeroDivisionError"):
        await owners.path()


@scenario
async def test_another_subgraphs_failure_is_not_blamed_on_the_answer(sidecar):
    async def fails(_):
        if owners.run.epoch == 1:
            interrupt("other?")
        while not json.loads(await owners.run._read("state"))["results"]:
            pass
        raise ConnectionError("overloaded")

    inner = side_by_side(first=asks("first?"), second=asks("second?")).copy({"checkpointer": None})
    owners = Owners(sidecar, side_by_side(inner=inner, fails=fails))
    await owners.submit()
    await answer(owners, "first?", "yes")
    with pytest.raises(RunError, match="overloaded"):
        await owners.path()


@scenario
async def test_each_answer_starts_the_recursion_limit_again(sidecar):
    graph = chain(*(asks(number) for number in range(5)), checkpointer=InMemorySaver())
    owners = Owners(sidecar, graph, config={"recursion_limit": 3})
    await owners.submit()
    for number in range(5):
        await answer(owners, number, number)
    assert await owners.path() == ["r", 0, 1, 2, 3, 4]


@scenario
async def test_an_update_while_parked_is_read_and_the_answer_still_counts(sidecar):
    graph = chain(lambda _: None, asks("go?"), checkpointer=InMemorySaver())
    owners = Owners(sidecar, graph)
    await owners.submit()
    questions = await owners.parked()
    assert [each.value for each in (await graph.aget_state(thread("r"))).interrupts] == ["go?"]
    await graph.aupdate_state(thread("r"), {"path": ["edited"]}, as_node="n0")
    await owners.client.answer("r", questions["go?"].key, "true")
    assert await owners.path() == ["r", "edited", True]


@scenario
async def test_an_interrupt_that_no_answer_can_reach_fails_aloud(sidecar):
    owners = Owners(sidecar, chain(chain(asks("go?"), checkpointer=False), checkpointer=InMemorySaver()))
    await owners.submit()
    await answer(owners, "go?", True)
    with pytest.raises(RunError, match="its graph has no checkpointer"):
        await owners.path()


async def first_version_record(saver):
    """Returns what version 0.1 stored for the thread "r" as it stands."""
    position, writes = {}, []
    async for saved in saver.alist(thread("r")):
        head = position.setdefault(saved.config["configurable"]["checkpoint_ns"], saved.checkpoint["id"])
        if head == saved.checkpoint["id"]:
            for index, (task_id, channel, value) in enumerate(saved.pending_writes):
                writes.append([head, task_id, index, channel, *pack(saver.serde, value)])
    return {"position": position, "writes": writes}


@pytest.mark.parametrize("keeps_state", [None, True])
@scenario
async def test_a_run_that_the_first_version_parked_goes_on(sidecar, keeps_state):
    work = Work()
    inner = chain(work.node("inner"), asks("one?", "two?", "three?"), checkpointer=keeps_state)
    graph = side_by_side(ask=inner, sibling=work.node("sibling"))
    (asked,) = (await graph.ainvoke({"path": ["r"]}, thread("r")))["__interrupt__"]
    await graph.ainvoke(Command(resume={asked.id: 1}), thread("r"))
    record = {**await first_version_record(graph.checkpointer), "interrupt": asked.id}

    class Upgraded(Owners):
        async def handle(self, run):
            return await (run.park(json.dumps(record), "resume") if run.epoch == 1 else super().handle(run))

    owners = Upgraded(sidecar, graph)
    await owners.submit()
    await owners.parked()
    await owners.client.signal("r", "resume", "2")
    await answer(owners, "three?", 3)
    assert (await owners.path())[-4:-1] == [1, 2, 3]
    assert work.repeated == []
