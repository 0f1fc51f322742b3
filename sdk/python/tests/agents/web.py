import asyncio
import os
import time
from contextlib import asynccontextmanager
from pathlib import Path

from agentdrain import Agent
from agentdrain.fastapi import EventsResponse, install
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse


def say(line):
    os.write(1, f"{line}\n".encode())


@asynccontextmanager
async def lifespan(app):
    announcing = asyncio.create_task(announce())
    yield {"database": "open"}
    await announcing
    say(f"closed {os.getpid()}")


agent, app = Agent(), FastAPI(lifespan=lifespan)
install(app, agent)
agent.on_flush("telemetry", lambda: say(f"flushed {os.getpid()}"))


async def announce():
    await agent.attached.wait()
    say(f"parent {os.getppid()}")
    say(f"worker {os.getpid()}")
    await agent.draining.wait()
    say("draining")


def block_until(gate):
    while not Path(gate).exists():
        time.sleep(0.01)


@agent.handler("work")
async def work(run):
    for step in range(int(run.state or 0), 3):
        say(f"step {run.id} {step}")
        await run.emit(f"token {step}")
        if step == 1 and run.input == b"block":
            block_until("gate")
        elif step == 1:
            await asyncio.to_thread(block_until, "gate")
        await run.checkpoint(str(step + 1))
    say(f"done {run.id}")


@app.post("/runs/{run_id}")
async def start(run_id: str, request: Request):
    return await agent.start(run_id, "work", await request.body())


@app.get("/runs/{run_id}")
async def describe(run_id: str):
    return await agent.describe(run_id)


@app.get("/runs/{run_id}/events")
async def events(run_id: str):
    return EventsResponse(agent, run_id)


@app.get("/forever")
async def forever(request: Request):
    async def body():
        yield request.state.database + "\n"
        await asyncio.Event().wait()

    return StreamingResponse(body())
