"""The Python SDK's puppet. ../../README.md says what it does."""

import asyncio
import json
import sys
from collections import defaultdict
from typing import Any

from agentdrain import Agent, Error, Info, NotDone, Run, RunError

Command = dict[str, Any]

agent = Agent()
inboxes: dict[str, asyncio.Queue[Command]] = {}
releases: defaultdict[tuple[str, str], asyncio.Event] = defaultdict(asyncio.Event)

HANDLER_OPS = "checkpoint", "emit", "park", "ask", "reopen", "previous", "effect", "return", "throw"


def say(**line: object) -> None:
    print(json.dumps(line, default=bytes.decode), flush=True)


def code(error: Exception) -> str:
    return error.code if isinstance(error, Error) else "failed" if isinstance(error, RunError) else "other"


@agent.handler("work")
async def work(run: Run) -> str:
    inbox = inboxes[run.id] = asyncio.Queue()
    woken = run.signal and {"name": run.signal.name, "data": run.signal.payload, "timedOut": run.signal.timed_out}
    given = {"key": run.key or "", "input": run.input, "state": run.state, "signal": woken, "trace": run.trace}
    say(event="run", run=run.id, epoch=run.epoch, **given)
    parallel = []
    try:
        while True:
            command = await inbox.get()
            if command.get("parallel"):
                parallel.append(asyncio.create_task(act_and_reply(run, command)))
                await asyncio.sleep(0)  # The task begins before the next command does.
                continue
            await act_and_reply(run, command)
            if command["op"] == "return":
                return str(command["data"])
            if command["op"] == "throw":
                raise RuntimeError(command["data"])
    except asyncio.CancelledError:
        say(event="left", run=run.id, why=run.stopped)
        raise
    finally:
        for task in parallel:
            task.cancel()


async def act_and_reply(run: Run, command: Command) -> None:
    try:
        say(id=command["id"], value=await act(run, command))
    except Exception as error:
        say(id=command["id"], error=code(error))
    except asyncio.CancelledError:
        say(id=command["id"], error=run.stopped)
        raise


def timeout(command: Command) -> float | None:
    millis: int = command["timeoutMs"]
    return 0 if millis < 0 else millis / 1000 or None


async def act(run: Run, command: Command) -> bytes | None:
    match command["op"]:
        case "checkpoint":
            await run.checkpoint(command["data"])
        case "emit":
            await run.emit(command["data"])
        case "park":
            await run.park(command["data"], command["name"], timeout=timeout(command))
        case "ask":
            return await run.ask(command["key"], command["data"], timeout=timeout(command))
        case "reopen":
            await run.reopen(command["key"], command["data"], timeout=timeout(command))
        case "previous":
            return await run.previous()
        case "effect":
            return await effect(run, command)
    return None


async def effect(run: Run, command: Command) -> bytes:
    async def perform(key: str) -> str:
        say(event="perform", run=run.id, idempotencyKey=key)
        match command["perform"]:
            case "not-done":
                raise NotDone("refused")
            case "error":
                raise RuntimeError("timed out")
            case "hang":
                await asyncio.Event().wait()
            case "held":
                await releases[run.id, command["key"]].wait()
        return str(command["data"])

    async def reconcile(key: str) -> str | None:
        say(event="reconcile", run=run.id, idempotencyKey=key)
        if command.get("findsNothing"):
            return None
        if not command["found"]:
            raise NotDone
        return "found"

    return await run.effect(
        command["key"],
        perform,
        fingerprint=command.get("fingerprint") or None,
        idempotent=command["recovery"] == "idempotent",
        reconcile=reconcile if command["recovery"] == "reconcile" else None,
        within=command["withinMs"] / 1000 or None,
    )


def summarize(info: Info) -> str:
    questions = [{"key": q.key, "payload": q.payload, "rejected": q.rejected or ""} for q in info.questions]
    return json.dumps(
        {
            "state": info.state,
            "cause": info.cause or "",
            "questions": questions,
            "untakenSignals": [{"name": signal.name, "id": signal.id} for signal in info.untaken_signals],
            "mismatch": info.mismatch and {"kind": info.mismatch.kind, "key": info.mismatch.key},
        }
    )


async def obey(command: Command) -> Info | bytes | str | None:
    run_id = command["run"]
    match command["op"]:
        case "start" | "submit" as op:
            create = agent.start if op == "start" else agent.submit
            return await create(run_id, "work", command["data"], key=command["key"] or None, trace=command["trace"])
        case "info":
            return summarize(await agent.describe(run_id))
        case "describe":
            return (await agent.describe(run_id)).state
        case "cancel":
            return (await agent.cancel(run_id)).state
        case "retry":
            return (await agent.retry(run_id)).state
        case "signal":
            return await agent.signal(run_id, command["name"], command["data"], id=command["signalId"])
        case "answer":
            return await agent.answer(run_id, command["key"], command["data"])
        case "release":
            releases[run_id, command["key"]].set()
            return None
        case "result":
            return await agent.result(run_id)
        case "slots":
            return str(await agent.wait_for_slots())
    async for event in agent.follow(run_id, command["cursor"]):
        say(event="follow", run=run_id, kind=event.kind, cursor=event.cursor, data=event.data)
    return None


async def answer(command: Command) -> None:
    try:
        value = await obey(command)
        if isinstance(value, Info):
            say(id=command["id"], value=value.state, duplicate=value.duplicate)
        else:
            say(id=command["id"], value=value)
    except Exception as error:
        say(id=command["id"], error=code(error))


async def listen() -> None:
    lines = asyncio.StreamReader(limit=1 << 27)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    async with asyncio.TaskGroup() as commands:
        async for line in lines:
            command = json.loads(line)
            if command["op"] in HANDLER_OPS:
                inboxes[command["run"]].put_nowait(command)
            else:
                commands.create_task(answer(command))


async def announce() -> None:
    await agent.attached.wait()
    say(event="attached")
    await agent.draining.wait()
    say(event="draining")


async def close_server() -> None:
    say(event="closed", name="server")
    raise RuntimeError("it fails")


async def main() -> None:
    agent.on_flush("telemetry", lambda: say(event="closed", name="telemetry"))
    agent.on_shutdown("database", lambda: say(event="closed", name="database"))
    agent.on_shutdown("server", close_server)
    background = [asyncio.create_task(listen()), asyncio.create_task(announce())]
    await agent.serve()
    for task in background:
        task.cancel()


asyncio.run(main())
