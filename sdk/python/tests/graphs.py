"""Runs graphs in the test's own process, on owners that can be drained, killed or cut off."""

import asyncio
import functools
import itertools
import json
import operator
from collections import Counter, defaultdict
from typing import Annotated, TypedDict

from agentdrain import Agent
from agentdrain.langgraph import run_graph
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph


class State(TypedDict):
    path: Annotated[list, operator.add]


def chain(*nodes, state=State, **options):
    named = [(f"n{i}", node) for i, node in enumerate(nodes)]
    return StateGraph(state).add_sequence(named).set_entry_point("n0").compile(**options)


def side_by_side(state=State, **nodes):
    builder = StateGraph(state)
    for name, node in nodes.items():
        builder.add_node(name, node).set_entry_point(name)
    return builder.compile(checkpointer=InMemorySaver())


def thread(thread_id):
    return {"configurable": {"thread_id": thread_id}}


def scenario(test):
    """Lets a test be async, and stops its owners when it ends."""

    @functools.wraps(test)
    def run(*arguments, **fixtures):
        async def main():
            try:
                async with asyncio.timeout(60):
                    await test(*arguments, **fixtures)
            finally:
                while Owners.started:
                    await Owners.started.pop().close()

        asyncio.run(main())

    return run


class Work:
    """Stands for a model, which never answers alike twice. The first call of a name in `stalling` waits."""

    def __init__(self, *stalling):
        self.calls = Counter()
        self.began, self.release = defaultdict(asyncio.Event), asyncio.Event()
        self._stalling, self._serial = set(stalling), itertools.count()
        self.answers = {}

    async def __call__(self, name):
        self.calls[name] += 1
        answer = self.answers[name] = f"{name}#{next(self._serial)}"
        self.began[name].set()
        if name in self._stalling:
            self._stalling.remove(name)
            await self.release.wait()
        return answer

    def node(self, name):
        async def visit(_):
            return {"path": [await self(name)]}

        return visit

    @property
    def repeated(self):
        return sorted(name for name, count in self.calls.items() if count > 1)


class Owners:
    """One process after another that serves a graph. A run's input is its ID."""

    started = []  # noqa: RUF012

    def __init__(self, address, graph, **options):
        self.client = Agent(address)
        self._address, self._graph, self._options = address, graph, options
        self._agents, self._background = [], []
        self.run = None
        self.left = asyncio.Queue()
        """Why each call of the handler ended."""
        self.started.append(self)

    async def handle(self, run):
        return await run_graph(self._graph, run, {"path": [run.id]}, **self._options)

    async def add(self):
        agent = Agent(self._address)

        @agent.handler("graph")
        async def handle(run):
            self.run = run
            try:
                return await self.handle(run)
            finally:
                self.left.put_nowait(run.stopped)

        self._agents.append(await agent.__aenter__())
        return self

    async def submit(self, run_id="r", key=None):
        if not self._agents:
            await self.add()
        await self.client.submit(run_id, "graph", key=key)

    async def turn(self, run_id, key="chat"):
        await self.submit(run_id, key)
        return await self.path(run_id)

    async def path(self, run_id="r"):
        return json.loads(await self.client.result(run_id))["output"]["path"]

    async def cut_off(self):
        """The ledger takes the owner for dead, and the owner works on."""
        attachment = self._agents[-1]._attachment
        attachment.cancel()
        await asyncio.wait([attachment])
        await self.add()

    async def kill(self):
        for run in self._agents[-1]._runs.values():
            run._stop("fenced")
        await self.cut_off()

    async def drain(self):
        """Returns once the ledger wants the run moved. A successor starts when it has left."""
        agent, run = self._agents[-1], self.run

        async def replace():
            await agent.shutdown()
            await self.add()

        self._background.append(asyncio.create_task(replace()))
        state = await run._read("state")
        while not await run._checkpoint_in_place(state, None):
            pass

    async def parked(self, run_id="r"):
        """Waits for the run to park once more, and returns its questions by their payloads."""
        while (why := await self.left.get()) != "parked":
            assert why, await self.client.result(run_id)
        return {json.loads(question.payload): question for question in (await self.client.describe(run_id)).questions}

    async def events(self, run_id="r"):
        """Returns the stream of a run that ends, less what was voided."""
        kept = []
        async for event in self.client.follow(run_id):
            if event.kind == "reset":
                last = int(event.data.split(b"-")[1])
                kept = [each for each in kept if int(each.cursor.split("-")[1]) <= last]
            elif event.kind == "data":
                kept.append(event)
        return [json.loads(event.data) for event in kept]

    async def close(self):
        for task in self._background:
            task.cancel()
        for agent in self._agents:
            agent.attached.clear()  # Nothing is left to drain.
            await agent.shutdown()
        await self.client.shutdown()


class WatchedSaver(InMemorySaver):
    """Lets a test wait for a value to be among the writes."""

    def __init__(self):
        super().__init__()
        self._seen, self._changed = "", asyncio.Event()

    async def aput_writes(self, config, writes, task_id, task_path=""):
        await super().aput_writes(config, writes, task_id, task_path)
        self._seen += repr(writes)
        self._changed.set()

    async def has(self, *texts):
        while not all(text in self._seen for text in texts):
            self._changed.clear()
            await self._changed.wait()
