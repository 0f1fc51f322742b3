import asyncio
import json
import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, Self, TypeVar

from ._client import BROKEN, FIRST_BACKOFF
from ._closers import Closer, close_all
from ._errors import Error
from ._forks import resetting_in_children
from ._model import Claim
from ._outbox import Outbox
from ._run import Handler, Run
from ._runs import Runs, whole_line
from ._tasks import Tasks

log = logging.getLogger("agentdrain")

H = TypeVar("H", bound=Handler)

# The budget when the sidecar is not there to give one.
DEFAULT_CLEANUP = 4.0
LAST_REPLIES = 1.0
SLOW_ATTACH = 3.0
# A sidecar below this level ignores fingerprints and bookmarks without saying so.
LEAST_LEVEL = 2


class Agent(Runs):
    """One process's connection to the sidecar, for use on one event loop.

    `await agent.serve()` takes runs until SIGTERM. `async with agent:` takes them until the block ends.
    """

    def __init__(self, address: str | None = None) -> None:
        """The address is the sidecar's host and port. The default is $AGENTDRAIN_ADDRESS, or the pod's own."""
        super().__init__(address)
        self.attached = asyncio.Event()
        """Set once the sidecar has first accepted this process."""
        self.draining = asyncio.Event()
        """Set when the pod, or this process alone, begins to drain."""

        self._handlers: dict[str, Handler] = {}
        self._runs: dict[Claim, Run] = {}
        self._connections, self._working = Tasks(), Tasks()
        self._outbox = Outbox(self._client, self._connections)
        self._closers: list[tuple[str, Closer]] = []
        self._flushes: list[tuple[str, Closer]] = []
        self._attachment: asyncio.Task[None] | None = None
        self._shutdown: asyncio.Task[None] | None = None

    def handler(self, name: str) -> Callable[[H], H]:
        """Registers an async function that does a run's work, and returns its result as bytes, str or None."""
        if not isinstance(name, str):
            raise TypeError('a handler needs a name: @agent.handler("name")')
        if self._attachment:
            raise RuntimeError("register handlers before the agent serves")

        def register(handler: H) -> H:
            self._handlers[name] = handler
            return handler

        return register

    def on_shutdown(self, name: str, close: Closer) -> None:
        """Registers something to close after the drain, the last registered first. A plain function gets a thread."""
        self._closers.append((name, close))

    def on_flush(self, name: str, flush: Closer) -> None:
        """Registers a flush of telemetry, which comes after every closer so that it sees them."""
        self._flushes.append((name, flush))

    async def serve(self) -> None:
        """Takes runs until SIGTERM or SIGINT, and returns after the shutdown. Call it on the main thread."""
        with self._shutting_down_on_signals(pass_on=False):
            async with self:
                await self._watch_attachment()

    async def __aenter__(self) -> Self:
        if self._attachment or self._shutdown:
            raise RuntimeError("an agent serves only once")
        self._attachment = self._connections.spawn(self._stay_attached())
        attached = self._connections.spawn(self.attached.wait())
        slow = asyncio.get_running_loop().call_later(
            SLOW_ATTACH, log.warning, "waiting for the sidecar at %s", self._client.address
        )
        try:
            await self._watch_attachment(attached)
        except BaseException:
            await self.shutdown()
            raise
        finally:
            slow.cancel()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.shutdown()

    async def _watch_attachment(self, *until: asyncio.Task[Any]) -> None:
        assert self._attachment
        await asyncio.wait([self._attachment, *until], return_when=asyncio.FIRST_COMPLETED)
        if self._attachment.done() and not self._attachment.cancelled():
            self._attachment.result()

    async def _stay_attached(self) -> None:
        """Reattaches after each restart of the sidecar. Runs go on meanwhile."""
        try:
            while True:
                await self._client.retry(self._attach)
                await asyncio.sleep(FIRST_BACKOFF)
        except Exception:
            log.exception("this process takes no more runs")
            raise

    async def _attach(self) -> None:
        holding = [{"run": run_id, "epoch": epoch} for run_id, epoch in self._runs]
        body = json.dumps({"handlers": list(self._handlers), "holding": holding}).encode()
        async with await self._client.open("POST", f"/v1/processes/{self._process}/attach", body) as stream:
            with suppress(*BROKEN):
                while True:
                    self._receive(json.loads(await whole_line(stream)))

    def _receive(self, event: dict[str, Any]) -> None:
        claim = event.get("run", ""), event.get("epoch", 0)
        match event.get("type"):
            case "attached" if event.get("level", 0) < LEAST_LEVEL:
                raise Error(
                    f"the sidecar at {self._client.address} is too old for this SDK: "
                    "upgrade the operator (or agentdrain-local), and replace this pod"
                )
            case "attached":
                self.attached.set()
            case "drain":
                self.draining.set()
            case "run" if claim not in self._runs:
                run = self._runs[claim] = Run(self._client, self._outbox, event)
                working = self._working.spawn(run._execute(self._handlers[event["handler"]]))
                working.add_done_callback(lambda _: self._runs.pop(claim))
            case "cancel" if claim in self._runs:
                self._runs[claim]._stop("cancelled" if event.get("reason") == "cancelled" else "fenced")

    async def shutdown(self) -> None:
        """Waits for the drain, cancels any run that is left, runs the closers and flushes telemetry.

        The sequence runs once, however often this is called, and goes on if a caller is cancelled.
        """
        await asyncio.shield(self._begin_shutdown())

    def _begin_shutdown(self) -> asyncio.Task[None]:
        self._shutdown = self._shutdown or asyncio.create_task(self._shut_down())
        return self._shutdown

    async def _shut_down(self) -> None:
        self.draining.set()
        budget = await self._drain()
        self._streams.cut()
        self._connections.cancel()
        for run in self._runs.values():
            run._stop("fenced")
        await close_all([("handlers", self._working.wait), *self._closers[::-1], *self._flushes[::-1]], budget)
        await self._client.close()

    async def _drain(self) -> float:
        """Returns the time that is left for cleaning up."""
        if not self.attached.is_set():
            return DEFAULT_CLEANUP
        try:
            reply = await self._client.ask("POST", f"/v1/processes/{self._process}/drain")
        except Error as error:
            log.warning("shutting down without a drain: %s", error)
            return DEFAULT_CLEANUP
        # The end of the drain may overtake a run's "stop".
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_REPLIES):
                for run in list(self._runs.values()):
                    await run._left.wait()
        return float(json.loads(reply)["cleanupMillis"]) / 1000

    @contextmanager
    def _shutting_down_on_signals(self, *, pass_on: bool) -> Iterator[None]:
        """`pass_on` also calls the handler that was there before, such as a web server's."""
        loop = asyncio.get_running_loop()

        def handle(number: int, frame: FrameType | None) -> None:
            loop.call_soon_threadsafe(self._begin_shutdown)
            earlier = before[signal.Signals(number)]
            if pass_on and callable(earlier):
                earlier(number, frame)
            elif number == signal.SIGINT:
                # A second Ctrl-C does not wait.
                signal.signal(number, signal.SIG_DFL)

        def restore() -> None:
            for number, earlier in before.items():
                signal.signal(number, earlier)

        before = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT)}
        for number in before:
            signal.signal(number, handle)
        try:
            # A forked child has no shutdown to begin, and would otherwise ignore SIGTERM.
            with resetting_in_children(restore):
                yield
        finally:
            restore()
