import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NoReturn

from ._calls import Reply
from ._client import Client, duration, run_path
from ._errors import Error, Fenced, NotDone, NotFound, TooLarge
from ._fingerprint import digest
from ._forks import exit_child
from ._model import Data, Signal, Stop, to_bytes
from ._outbox import MAX_EVENT, Outbox
from ._tasks import Tasks, outlast_cancellation

log = logging.getLogger("agentdrain")

Handler = Callable[["Run"], Awaitable[Data | None]]
EffectCall = Callable[[str], Awaitable[Data | None]]

LONGEST_MESSAGE = 64 << 10
LONGEST_REASON = 1 << 10
# The pause after the verdict "wait", in seconds.
POLL_INTERVAL = 0.05

_inside_effect = ContextVar("inside_effect", default=False)


def _flags(**flags: bool) -> dict[str, str]:
    return {name: "true" for name, is_set in flags.items() if is_set}


class Run:
    """A run that this process owns.

    When it leaves, its handler is cancelled, `stopped` says why, and its methods raise CancelledError.
    """

    def __init__(self, client: Client, outbox: Outbox, event: dict[str, Any]) -> None:
        self.id: str = event["run"]
        self.epoch: int = event["epoch"]
        """It rises each time that the run gets an owner."""
        self.key: str | None = event.get("key") or None
        """The run's thread."""
        self.trace: dict[str, str] = event.get("trace", {})
        """The W3C trace context that it was created with, as a carrier."""
        self.input = b""
        self.state: bytes | None = None
        """The last checkpoint when the handler was called."""
        self.signal: Signal | None = None
        """What woke the run, if `state` is that of a park."""
        self.stopped: Stop | None = None

        self._client, self._outbox, self._event = client, outbox, event
        self._tasks = Tasks()
        self._left = asyncio.Event()
        self._writing = asyncio.Lock()
        self._seq = 0
        self._pid = os.getpid()
        self._asking = 0
        self._ask_ended = asyncio.Event()
        self._emitted = 0
        self._events_stored: asyncio.Event | None = None
        self._events_refused: Error | None = None
        self._refusal_reported = False

    async def checkpoint(self, state: Data) -> None:
        """Stores what a successor would need, and returns once that is on disk. With the ledger down, it waits.

        If the run must move while other tasks have effects in flight, it waits here until those have finished.
        """
        await self._checkpoint(to_bytes(state))

    async def _checkpoint(self, state: bytes, bookmark: str | None = None, *, nested: bool = False) -> None:
        await self._flush()
        # A checkpoint inside an effect's call would wait for that same effect.
        flags = _flags(mayWait=not _inside_effect.get(), nested=nested)
        verdict = await self._verdict("checkpoint", state, "handed_off", bookmark=bookmark, **flags)
        while verdict == b"wait":
            await asyncio.sleep(POLL_INTERVAL)
            verdict = await self._verdict("yield", b"", "handed_off")

    async def _checkpoint_in_place(self, state: bytes, bookmark: str | None, *, nested: bool = False) -> bool:
        """Stores the state while other steps are in flight. It returns whether the run must move after those."""
        await self._flush()
        flags = _flags(busy=True, nested=nested)
        return await self._verdict("checkpoint", state, "handed_off", bookmark=bookmark, **flags) == b"wait"

    async def park(self, state: Data, name: str, *, timeout: float | None = None) -> NoReturn:  # noqa: ASYNC109
        """Stores the state and frees the pod. A signal of this name, or the timeout, calls the handler again."""
        body = to_bytes(state)
        await self._flush()
        await self._verdict("park", body, "parked", name=name, timeout=duration(timeout))
        raise Error("the sidecar did not park the run")

    async def ask(self, key: str, question: Data, *, timeout: float | None = None) -> bytes | None:  # noqa: ASYNC109
        """Returns the answer to a question, or None if it timed out.

        While it is open, the run parks. Its handler is called again from the last checkpoint, and asks again.
        """
        body = to_bytes(question)
        while True:
            verdict, answer = await self._ask_once(key, body, timeout=duration(timeout))
            if verdict in (b"answered", b"timed-out"):
                return answer
            if verdict == b"open":
                await self._await_answer()
            await asyncio.sleep(POLL_INTERVAL)

    async def _ask_once(self, key: str, question: bytes, **query: str | None) -> tuple[bytes, bytes | None]:
        """Returns the verdict, and the answer if there is one."""
        self._asking += 1
        try:
            verdict = await self._verdict("ask", question, "fenced", key=key, **query)
            return verdict, await self._read("answer", key=key) if verdict == b"answered" else None
        finally:
            self._asking -= 1
            self._ask_ended.set()

    async def _await_answer(self) -> None:
        """Parks the run, or returns if it cannot park yet. Questions that other tasks are asking are opened first."""
        while self._asking:
            self._ask_ended.clear()
            await self._ask_ended.wait()
        await self._flush()
        await self._verdict("await-answer", b"", "parked")

    async def reopen(self, key: str, reason: str, *, timeout: float | None = None) -> None:  # noqa: ASYNC109
        """Discards an answer that cannot be used, and opens its question again. Call `ask` to wait for the next."""
        # Decoding drops a character that the cut has split.
        body = to_bytes(reason)[:LONGEST_REASON].decode(errors="ignore").encode()
        await self._verdict("reopen", body, "fenced", key=key, timeout=duration(timeout))

    async def previous(self) -> bytes | None:
        """Returns the result of the last run in this one's thread to succeed, or raises Expired if it was removed."""
        return await self._read_optional("previous")

    async def emit(self, data: Data) -> None:
        """Appends to the run's stream. It waits only for room in a bounded buffer; the next checkpoint covers it."""
        body = to_bytes(data)
        if len(body) > MAX_EVENT:
            raise TooLarge(f"an event may have {MAX_EVENT} bytes")
        await self._outbox.wait_for_room()
        self._raise_if_stopped()
        if self._events_refused:
            self._refusal_reported = True
            raise self._events_refused
        self._emitted += 1
        self._events_stored = self._outbox.add((self.id, self.epoch), self._emitted, body, self._refuse_events)

    async def effect(
        self,
        key: str,
        perform: EffectCall,
        *,
        fingerprint: object = None,
        idempotent: bool = False,
        reconcile: EffectCall | None = None,
        within: float | None = None,
    ) -> bytes:
        """Calls `perform(idempotency_key)` once for a key. A repeat of the step gets the stored result.

        `fingerprint` is the call's arguments, as bytes, str or a JSON value. If the key comes again with others,
        the run is Held.

        An attempt of unknown outcome is made again if it is `idempotent`. Or `reconcile` is asked, and returns
        the result, or None if the call did not happen. With neither, the run is Held. `within` bounds the call,
        in seconds.
        """
        if idempotent and reconcile:
            raise ValueError("an effect is either idempotent or has a reconcile function")
        recovery = "reconcile" if reconcile else "idempotent" if idempotent else None
        intent = await self._intend(key, recovery, within, None if fingerprint is None else digest(fingerprint))
        if intent.body == b"replay":
            return await self._read("receipt", key=key)

        async def call() -> Data | None:
            if reconcile and intent.body == b"reconcile":
                with suppress(NotDone):
                    if (found := await reconcile(intent.idempotency_key)) is not None:
                        return found
            return await perform(intent.idempotency_key)

        outside = _inside_effect.set(True)
        try:
            async with asyncio.timeout(within):
                returned = await call()
            result = b"" if returned is None else to_bytes(returned)
        except BaseException as error:
            await self._abandon(key, "not-done" if isinstance(error, NotDone) else "unknown")
            raise
        finally:
            _inside_effect.reset(outside)
        try:
            await outlast_cancellation(self._write("receipt", result, "fenced", key=key))
        except Error:
            await self._abandon(key, "unknown")
            raise
        return result

    async def _intend(self, key: str, recovery: str | None, within: float | None, fingerprint: str | None) -> Reply:
        terms = {"recovery": recovery, "duration": duration(within), "fingerprint": fingerprint}
        while True:
            asking = self._write("intent", b"", "fenced", key=key, **terms)
            try:
                intent = await outlast_cancellation(asking)
            except asyncio.CancelledError:
                # An intent with no receipt would keep the run from moving.
                granted = not asking.cancelled() and not asking.exception()
                if granted and asking.result().body in (b"perform", b"reconcile"):
                    # With a way to recover, an earlier attempt may have happened.
                    await self._abandon(key, "unknown" if recovery else "not-done")
                raise
            if intent.body != b"wait":
                return intent
            await asyncio.sleep(POLL_INTERVAL)

    async def _abandon(self, key: str, outcome: str) -> None:
        await outlast_cancellation(self._write("receipt", b"", "fenced", key=key, outcome=outcome))

    async def _verdict(self, verb: str, body: bytes, stop: Stop, /, **query: str | None) -> bytes:
        """Makes a write, which goes on if the caller is cancelled."""
        return (await asyncio.shield(self._write(verb, body, stop, **query))).body

    def _write(self, verb: str, body: bytes, stop: Stop, /, **query: str | None) -> asyncio.Task[Reply]:
        """Begins an owner's write, which only the run's leaving cancels. `stop` is what that verdict would mean."""

        async def write() -> Reply:
            async with self._writing:
                self._seq += 1
                path = run_path(self.id, verb, epoch=self.epoch, seq=self._seq, **query)
                try:
                    reply = await self._client.call("POST", path, body)
                    if reply.body == b"stop":
                        self._stop(stop)
                except Fenced:
                    self._stop("fenced")
                self._raise_if_stopped()
                return reply

        self._raise_if_stopped()
        return self._tasks.spawn(write())

    async def _read(self, part: str, **query: str) -> bytes:
        return await self._client.get(run_path(self.id, part, **query))

    async def _read_optional(self, part: str) -> bytes | None:
        try:
            return await self._read(part)
        except NotFound:
            return None

    async def _flush(self) -> None:
        if self._events_stored:
            await self._events_stored.wait()
        self._raise_if_stopped()
        if self._events_refused and not self._refusal_reported:
            self._refusal_reported = True
            raise self._events_refused

    def _refuse_events(self, error: Error) -> None:
        if isinstance(error, Fenced):
            self._stop("fenced")
        self._events_refused = self._events_refused or error

    def _stop(self, why: Stop) -> None:
        if not self.stopped:
            self.stopped = why
            self._left.set()
            self._tasks.cancel()

    def _raise_if_stopped(self) -> None:
        if self._pid != os.getpid():
            raise RuntimeError(f"run {self.id!r} belongs to the process that forked this one")
        if self.stopped:
            raise asyncio.CancelledError(f"run {self.id!r} is no longer here: {self.stopped}")

    async def _execute(self, handler: Handler) -> None:
        """Calls the handler and stores its outcome, unless the run has left meanwhile."""
        try:
            self._raise_if_stopped()
            calling = self._tasks.spawn(self._call(handler))
            # Not a plain await: when the event loop is torn down, the handler's cancellation is no failure.
            await asyncio.wait([calling])
            outcome = calling.result()
            if isinstance(outcome, bytes):
                try:
                    await self._flush()
                    await self._write("succeed", outcome, "ended")
                    return
                except Error as error:
                    outcome = error
            self._raise_if_stopped()
            log.error("run %r failed", self.id, exc_info=outcome)
            if self._events_stored:
                await self._events_stored.wait()
            message = f"{type(outcome).__name__}: {outcome}".encode(errors="replace")
            await self._write("fail", message[:LONGEST_MESSAGE], "ended")
        except Exception:
            log.exception("the outcome of run %r was not stored", self.id)
        finally:
            self._stop("ended")

    async def _call(self, handler: Handler) -> bytes | BaseException:
        outcome: bytes | BaseException
        try:
            self.input = await self._read("input")
            if self._event.get("checkpoints"):
                self.state = await self._read("state")
            if woken := self._event.get("signal"):
                name, signal_id, timed_out = woken["name"], woken.get("id", ""), woken.get("timedOut", False)
                payload = b"" if timed_out else await self._read("signal", name=name, id=signal_id)
                self.signal = Signal(name, signal_id, payload, timed_out)
            result = await handler(self)
            outcome = b"" if result is None else to_bytes(result)
        # A stray cancellation or a sys.exit fails this run, and neither strands it nor ends its neighbours.
        except (Exception, BaseExceptionGroup, asyncio.CancelledError, SystemExit) as error:
            outcome = error
        if self._pid != os.getpid():
            exit_child(outcome)
        return outcome
