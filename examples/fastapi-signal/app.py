"""A FastAPI app that knows nothing of agentdrain, and drains itself in its lifespan.

Its runs are STEPS one-second steps. With WITNESS_URL set, it reports each one there.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlencode
from urllib.request import urlopen

from fastapi import FastAPI

runs: set[asyncio.Task[None]] = set()


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    yield
    # uvicorn gets here after SIGTERM, once its connections have closed.
    if runs:
        await asyncio.wait(runs, timeout=float(os.getenv("DRAIN_DEADLINE_SECONDS", "25")))


app = FastAPI(lifespan=lifespan)


@app.get("/ready")
async def ready() -> None:
    pass


@app.post("/runs/{run}", status_code=202)
async def start(run: str) -> None:
    task = asyncio.create_task(work(run))
    runs.add(task)
    task.add_done_callback(runs.discard)


async def work(run: str) -> None:
    for step in range(int(os.getenv("STEPS", "20"))):
        await report(run=run, step=step, at="start")
        await asyncio.sleep(1)
        await report(run=run, step=step, at="end")


async def report(**event: str | int) -> None:
    if witness := os.getenv("WITNESS_URL"):
        response = await asyncio.to_thread(urlopen, f"{witness}/step?{urlencode(event)}")
        response.close()
