"""The wrapper in processes of its own, which get real signals."""

import json
import sys
from pathlib import Path

import pytest
from agentdrain import RunError
from graphs import Owners, chain, scenario
from langgraph.checkpoint.memory import InMemorySaver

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


def test_an_unacknowledged_checkpoint_is_ignored(pod):
    pod(*GRAPH, "zombie").wait()
    last = finish(pod)
    assert last.said("latest") == ["input a zombie"]
    assert last.said("node") == ["c"]


@scenario
async def test_a_subgraph_with_its_own_state_takes_its_input_after_a_retry(sidecar):
    seen, failures = [], [None, RuntimeError("overloaded"), None]

    def inner(state):
        if failure := failures.pop(0):
            raise failure
        seen.append(state["path"][-1])

    owners = Owners(sidecar, chain(chain(inner, checkpointer=True), checkpointer=InMemorySaver()))
    await owners.turn("one")
    with pytest.raises(RunError, match="overloaded"):
        await owners.turn("two")
    await owners.client.retry("two")
    await owners.path("two")
    assert seen == ["one", "two"]


@scenario
async def test_a_static_breakpoint_is_refused(sidecar):
    owners = Owners(sidecar, chain(lambda _: None, checkpointer=InMemorySaver(), interrupt_before=["n0"]))
    with pytest.raises(RunError, match="interrupt_before"):
        await owners.turn("r")
