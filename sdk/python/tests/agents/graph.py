"""A graph of three nodes. The argument says what befalls the second."""

import asyncio
import operator
import os
import pickle
import signal
import sys
from pathlib import Path
from typing import Annotated, TypedDict

from agentdrain import Agent
from agentdrain.langgraph import run_graph
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph

fate, agent = sys.argv[1], Agent()


class FileSaver(InMemorySaver):
    """Outlives the process, by replaying its writes from a file."""

    def __init__(self):
        super().__init__()
        self.file = Path("saver")
        self.calls = pickle.loads(self.file.read_bytes()) if self.file.exists() else []
        for method, *arguments in self.calls:
            getattr(InMemorySaver, method)(self, *arguments)

    def record(self, method, config, *arguments):
        where = {name: config["configurable"].get(name) for name in ("thread_id", "checkpoint_ns", "checkpoint_id")}
        self.calls.append((method, {"configurable": where}, *arguments))
        self.file.write_bytes(pickle.dumps(self.calls))
        return getattr(InMemorySaver, method)(self, config, *arguments)

    def put_writes(self, config, writes, task_id, task_path=""):
        self.record("put_writes", config, list(writes), task_id, task_path)

    def put(self, config, checkpoint, metadata, versions):
        if fate == "zombie" and "b" in checkpoint["channel_values"].get("path", ()):
            checkpoint["channel_values"]["path"] = ["input", "a", "zombie"]
            self.record("put", config, checkpoint, metadata, versions)
            os.kill(os.getpid(), signal.SIGKILL)
        return self.record("put", config, checkpoint, metadata, versions)


class State(TypedDict):
    path: Annotated[list[str], operator.add]


def node(name):
    async def visit(state):
        print("node", name, flush=True)
        if name == "b" and fate == "drain":
            await agent.draining.wait()
        if name == "b" and fate == "hang":
            await asyncio.Event().wait()
        return {"path": [name]}

    return visit


builder = StateGraph(State).add_sequence([(name, node(name)) for name in "abc"]).set_entry_point("a")
graph = builder.compile(checkpointer=FileSaver())


@agent.handler("graph")
async def handle(run):
    return await run_graph(graph, run, {"path": ["input"]})


async def ask():
    print("latest", *(await graph.aget_state({"configurable": {"thread_id": "r"}})).values.get("path", ()), flush=True)
    await agent.submit("r", "graph")
    print("result", (await agent.result("r")).decode(), flush=True)


async def main():
    asking = asyncio.create_task(ask())
    await agent.serve()
    asking.cancel()


asyncio.run(main())
