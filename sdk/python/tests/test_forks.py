import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

from agentdrain import Agent

FORKS = sys.executable, Path(__file__).parent / "agents/forks.py"


def result_of(sidecar, mode):
    environment = {**os.environ, "AGENTDRAIN_ADDRESS": sidecar}
    return subprocess.check_output([*FORKS, mode], env=environment, text=True, timeout=60).strip()


def test_a_forked_child_does_not_hide_its_parents_death(sidecar):
    async def take_over():
        agent = Agent(sidecar)

        @agent.handler("orphan")
        async def finish(run):
            return "resumed"

        async with asyncio.timeout(30), agent:
            return await agent.result("r")

    environment = {**os.environ, "AGENTDRAIN_ADDRESS": sidecar}
    with subprocess.Popen([*FORKS, "orphan"], env=environment, stdin=subprocess.PIPE) as worker:
        assert worker.wait(60) == -signal.SIGKILL
        assert asyncio.run(take_over()) == b"resumed"


def test_children_exit_and_use_the_agent_without_disturbing_their_parent(sidecar):
    assert result_of(sidecar, "children") == f"result [7, 0, {-signal.SIGTERM}] in epoch 1"


def test_a_worker_that_is_forked_before_it_serves_takes_runs(sidecar):
    assert result_of(sidecar, "prefork") == "result served by the worker in epoch 1"
