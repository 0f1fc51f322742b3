"""The Python SDK's probe. ../../README.md says what it does."""

import asyncio
import os
import sys
from dataclasses import dataclass, field
from time import perf_counter

from agentdrain import Agent, Run


@dataclass
class Sample:
    operation: str
    payload: bytes
    steps: int
    began: float = 0
    ended: float = 0
    followed: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(0))
    assembled: asyncio.Event = field(default_factory=asyncio.Event)


agent = Agent()
samples: dict[str, Sample] = {}


@agent.handler("work")
async def work(run: Run) -> bytes:
    sample = samples[run.id.partition(".")[0]]

    async def perform(_key: str) -> bytes:
        return sample.payload

    match sample.operation:
        case "signal" if run.signal is None:
            await run.park("parked", "wake")
        case "checkpoint":
            sample.began = perf_counter()
            await run.checkpoint(sample.payload)
        case "crowd":
            await sample.assembled.wait()
            for _ in range(sample.steps):
                await run.checkpoint(os.urandom(len(sample.payload)))
        case "effect":
            sample.began = perf_counter()
            await run.effect("call", perform)
        case "emit":
            for event in (b"hello", sample.payload):
                sample.began = perf_counter()
                await run.emit(event)
                await sample.followed.acquire()
    if sample.operation not in ("start", "emit", "describe"):
        sample.ended = perf_counter()
    return b""


async def measure(run_id: str, sample: Sample) -> None:
    sample.began = perf_counter()
    match sample.operation:
        case "start":
            await agent.start(run_id, "work", sample.payload)
            sample.ended = perf_counter()
        case "describe":
            await agent.start(run_id, "work", sample.payload)
            await agent.result(run_id)
            sample.began = perf_counter()
            await agent.describe(run_id)
            sample.ended = perf_counter()
        case "submit":
            await agent.submit(run_id, "work", sample.payload)
        case "signal":
            info = await agent.start(run_id, "work", b"")
            while info.state != "Parked":
                info = await agent.describe(run_id)
            sample.began = perf_counter()
            await agent.signal(run_id, "wake", sample.payload)
        case "emit":
            await agent.start(run_id, "work", b"")
            async for event in agent.follow(run_id):
                if event.kind == "data":
                    sample.ended = perf_counter()
                    sample.followed.release()
        case _:
            await agent.start(run_id, "work", b"")
    await agent.result(run_id)


async def measure_crowd(prefix: str, sample: Sample, runs: int) -> None:
    run_ids = [f"{prefix}.{i}" for i in range(runs)]
    for run_id in run_ids:
        await agent.start(run_id, "work", b"")
    sample.began = perf_counter()
    sample.assembled.set()
    for run_id in run_ids:
        await agent.result(run_id)


async def main() -> None:
    async with agent:
        await agent.wait_for_slots()
        while line := await asyncio.to_thread(sys.stdin.readline):
            run_id, operation, size, runs, steps = line.split()
            sample = samples[run_id] = Sample(operation, os.urandom(int(size)), int(steps))
            if operation == "crowd":
                await measure_crowd(run_id, sample, int(runs))
            else:
                await measure(run_id, sample)
            del samples[run_id]
            print((sample.ended - sample.began) * 1000, flush=True)


asyncio.run(main())
