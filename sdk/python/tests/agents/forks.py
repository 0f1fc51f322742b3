"""An agent that forks. The argument names the handler of its one run, or is "prefork"."""

import asyncio
import multiprocessing
import os
import signal
import sys

from agentdrain import Agent

mode, agent = sys.argv[1], Agent()
forking = multiprocessing.get_context("fork")


@agent.handler("orphan")
async def orphan(run):
    """Dies, and leaves a child that lives until the standard input closes."""
    if not os.fork():
        os.read(0, 1)
        os._exit(0)
    os.kill(os.getpid(), signal.SIGKILL)


@agent.handler("children")
async def children(run):
    statuses = []
    await run.checkpoint("")

    if not (pid := os.fork()):
        sys.exit(7)
    statuses.append(os.waitstatus_to_exitcode((await asyncio.to_thread(os.waitpid, pid, 0))[1]))

    async def use_the_agent():
        assert (await agent.describe(run.id)).state == "Running"
        await agent.signal(run.id, "from-child")
        try:
            await run.checkpoint("from the child")
        except RuntimeError:
            return
        sys.exit(1)

    def terminate_itself():
        os.kill(os.getpid(), signal.SIGTERM)

    for target in (lambda: asyncio.run(use_the_agent()), terminate_itself):
        child = forking.Process(target=target)
        child.start()
        await asyncio.to_thread(child.join)
        statuses.append(child.exitcode)
        await run.checkpoint("")
    return str(statuses)


@agent.handler("prefork")
async def prefork(run):
    return "served by the worker" if os.getpid() != parent else "served by the parent"


async def main():
    async def ask():
        await agent.submit("r", mode)
        result, info = await agent.result("r"), await agent.describe("r")
        print("result", result.decode(), "in epoch", info.epoch, flush=True)
        await agent.shutdown()

    asking = asyncio.create_task(ask())
    await agent.serve()
    await asking


parent = os.getpid()
if mode == "prefork":
    asyncio.run(agent.submit("r", mode))
    if os.fork():
        os._exit(os.waitstatus_to_exitcode(os.wait()[1]))
asyncio.run(main())
