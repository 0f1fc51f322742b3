"""What is particular to asyncio. The conformance scenarios cover the protocol."""

import asyncio
import hashlib
import sys
import threading

import pytest
from agentdrain import Agent, Error, RunError
from agentdrain._calls import MAX_CALL
from agentdrain._closers import close_all
from agentdrain._fingerprint import digest


def outcome(address, handler):
    async def main():
        agent = Agent(address)
        agent.handler("work")(handler)
        async with asyncio.timeout(60), agent:
            await agent.start("r", "work")
            return await agent.result("r")

    return asyncio.run(main())


async def exits(run):
    sys.exit(3)


async def cancels_itself(run):
    asyncio.current_task().cancel()
    await asyncio.sleep(60)


async def returns_a_dict(run):
    return {}


@pytest.mark.parametrize(
    ("handler", "message"), [(exits, "SystemExit"), (cancels_itself, "CancelledError"), (returns_a_dict, "not dict")]
)
def test_a_wayward_handler_fails_only_its_run(sidecar, handler, message):
    with pytest.raises(RunError, match=message):
        outcome(sidecar, handler)


def test_an_effect_cancelled_at_any_point_is_made_once(sidecar):
    made = []

    async def work(run):
        for turns in range(40):

            async def perform(_, turns=turns):
                made.append(turns)
                return "sent"

            attempt = asyncio.create_task(run.effect(f"email-{turns}", perform))
            for _ in range(turns**2):
                await asyncio.sleep(0)
            attempt.cancel()
            await asyncio.wait([attempt])
            assert await run.effect(f"email-{turns}", perform) == b"sent"

    outcome(sidecar, work)
    assert made == list(range(40))


def test_a_parked_handler_is_cancelled_once_and_can_clean_up(sidecar):
    async def main():
        agent, cleaned = Agent(sidecar), asyncio.Queue()

        @agent.handler("work")
        async def work(run):
            try:
                await run.park("", "approval")
            except Exception:
                cleaned.put_nowait("caught")
            finally:
                await agent.describe(run.id)
                cleaned.put_nowait(run.stopped)

        async with asyncio.timeout(60), agent:
            await agent.start("r", "work")
            assert await cleaned.get() == "parked"

    asyncio.run(main())


def test_no_closer_stops_the_rest(caplog):
    released, closed = threading.Event(), []

    async def hangs():
        await asyncio.Event().wait()

    async def last():
        closed.append("last")

    steps = [("a", hangs), ("b", released.wait), ("c", lambda: 1 / 0), ("d", last)]
    asyncio.run(close_all(steps, 0.4))
    released.set()
    assert closed == ["last"]
    assert [record.args[0] for record in caplog.records] == ["a", "b", "c"]


def test_calls_at_either_side_of_the_streams_limit_are_stored(sidecar):
    async def work(run):
        for size in range(MAX_CALL - 100, MAX_CALL + 1):

            async def perform(_, size=size):
                return b"\n" * size

            await run.effect(f"e{size}", perform)
            assert await run.effect(f"e{size}", None) == b"\n" * size

    outcome(sidecar, work)


def test_a_cancelled_caller_disturbs_no_other_and_shutdown_leaves_nothing(sidecar, caplog):
    async def main():
        agent = Agent(sidecar)
        # First while the stream opens, and then while it is open.
        for batch in "ab":
            ids = [f"{batch}{n}" for n in range(100)]
            calls = [asyncio.create_task(agent.submit(run_id, "work", bytes(30_000))) for run_id in ids]
            await asyncio.sleep(0)
            for call in calls[::2]:
                call.cancel()
            async with asyncio.timeout(60):
                assert [info.id for info in await asyncio.gather(*calls[1::2])] == ids[1::2]
            assert all(call.cancelled() for call in calls[::2])
        await agent.shutdown()
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(main())
    assert not caplog.records


def test_a_server_that_is_no_sidecar_is_named():
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        writer.close()

    async def main():
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
            await Agent(f"127.0.0.1:{server.sockets[0].getsockname()[1]}").cancel("r")

    with pytest.raises(Error, match="answered 200, and not as a sidecar would"):
        asyncio.run(main())


def test_a_sidecar_that_would_ignore_fingerprints_is_refused():
    async def answer(reader, writer):
        await reader.readuntil(b"]}")
        writer.write(b'HTTP/1.1 200 OK\r\n\r\n{"type": "attached"}\n')
        writer.close()

    async def main():
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server, asyncio.timeout(60):
            await Agent(f"127.0.0.1:{server.sockets[0].getsockname()[1]}").serve()

    with pytest.raises(Error, match="upgrade the operator"):
        asyncio.run(main())


def test_a_fingerprint_is_the_hash_of_canonical_json():
    canonical = '{"a":[1,null],"b":{"x":"é","y":true}}'
    same = {"b": {"y": True, "x": "é"}, "a": (1, None)}, canonical, canonical.encode()
    assert {digest(value) for value in same} == {hashlib.sha256(canonical.encode()).hexdigest()}


@pytest.mark.parametrize("value", [object(), {"to": {"a", "b"}}, float("nan"), {1: "", "a": ""}])
def test_a_fingerprint_with_no_stable_json_is_refused(value):
    with pytest.raises(TypeError, match="a fingerprint must be"):
        digest(value)


@pytest.mark.parametrize(("found", "result"), [(None, b"sent"), ("", b""), ("found", b"found")])
def test_only_a_reconcile_that_returns_a_payload_counts_as_done(sidecar, found, result):
    async def times_out(_):
        raise TimeoutError

    async def send(_):
        return "sent"

    async def find(_):
        return found

    async def work(run):
        with pytest.raises(TimeoutError):
            await run.effect("mail", times_out, reconcile=find)
        return await run.effect("mail", send, reconcile=find)

    assert outcome(sidecar, work) == result


def test_concurrent_questions_are_all_open_when_the_run_parks(sidecar):
    async def main():
        agent, left = Agent(sidecar), asyncio.Queue()

        @agent.handler("work")
        async def work(run):
            async def twice():
                return await run.ask("b", "second?") + await run.ask("c", "third?")

            try:
                return b"".join(await asyncio.gather(run.ask("a", "first?"), twice()))
            finally:
                left.put_nowait(run.stopped)

        async with asyncio.timeout(60), agent:
            await agent.start("r", "work")
            for open_keys, answered in [("ab", "b"), ("ac", "c"), ("a", "a")]:
                assert await left.get() == "parked"
                assert "".join(question.key for question in (await agent.describe("r")).questions) == open_keys
                await agent.answer("r", answered, answered.upper())
            assert await agent.result("r") == b"ABC"

    asyncio.run(main())


def test_a_long_reason_is_cut_between_characters(sidecar):
    async def main():
        agent, left = Agent(sidecar), asyncio.Queue()

        @agent.handler("work")
        async def work(run):
            try:
                while await run.ask("a", "how many?") != b"3":
                    await run.reopen("a", "€" * 1000)
            finally:
                left.put_nowait(run.stopped)

        async with asyncio.timeout(60), agent:
            await agent.start("r", "work")
            await left.get()
            await agent.answer("r", "a", "three")
            await left.get()
            assert [question.rejected for question in (await agent.describe("r")).questions] == ["€" * 341]

    asyncio.run(main())
