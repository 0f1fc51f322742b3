"""The values that the protocol carries."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self

Data = bytes | str
State = Literal["Pending", "Running", "Parked", "Held", "Succeeded", "Failed", "Cancelled"]
Stop = Literal["handed_off", "parked", "fenced", "cancelled", "ended"]
# A run's ID and its epoch.
Claim = tuple[str, int]


def to_bytes(data: Data) -> bytes:
    if isinstance(data, str):
        return data.encode()
    if isinstance(data, bytes | bytearray | memoryview):
        return bytes(data)
    raise TypeError(f"agentdrain stores bytes or str, not {type(data).__name__}")


@dataclass(frozen=True)
class Signal:
    """What woke a parked run."""

    name: str
    id: str
    payload: bytes
    timed_out: bool


@dataclass(frozen=True)
class Event:
    """An item of a run's stream.

    The data of a "reset" is a cursor: discard the events after it. That of the "end" describes the run, in JSON.
    """

    kind: str
    cursor: str
    data: bytes


@dataclass(frozen=True)
class Question:
    """An open question. Only `Agent.describe` fills in `payload` and `rejected`."""

    key: str
    payload: str
    asked: datetime
    until: datetime | None
    rejected: str | None
    """Why the run discarded an answer, and opened the question again."""


@dataclass(frozen=True)
class UntakenSignal:
    """A signal that the run was sent, and has not waited for."""

    name: str
    id: str


@dataclass(frozen=True)
class Mismatch:
    """The effect or question whose key came again with other content."""

    kind: Literal["effect", "question"]
    key: str


@dataclass(frozen=True)
class Info:
    """A run's description."""

    id: str
    handler: str
    state: State
    epoch: int
    checkpoints: int
    handoffs: int
    crashes: int
    repeated: int
    created: datetime
    since: datetime
    cause: str | None
    pod: str | None
    key: str | None
    deadline: datetime | None
    awaits: str | None
    unknown_effects: tuple[str, ...]
    questions: tuple[Question, ...] = ()
    untaken_signals: tuple[UntakenSignal, ...] = ()
    mismatch: Mismatch | None = None
    duplicate: bool = False
    """The start, submit, signal or answer that returned this had been made before, so it changed nothing."""

    @property
    def ended(self) -> bool:
        return self.state in ("Succeeded", "Failed", "Cancelled")

    @classmethod
    def from_json(cls, body: bytes, *, duplicate: bool = False) -> Self:
        sent = json.loads(body)
        fields = {name: sent.get(name) for name in Info.__dataclass_fields__}
        for name in ("created", "since", "deadline"):
            fields[name] = _time(fields[name])
        fields["unknown_effects"] = tuple(sent.get("unknownEffects", ()))
        fields["questions"] = tuple(map(_question, sent.get("questions", ())))
        fields["untaken_signals"] = tuple(
            UntakenSignal(signal["name"], signal.get("id", "")) for signal in sent.get("untakenSignals", ())
        )
        if mismatch := sent.get("mismatch"):
            fields["mismatch"] = Mismatch(mismatch["kind"], mismatch["key"])
        fields["duplicate"] = duplicate
        return cls(**fields)


def _question(sent: dict[str, Any]) -> Question:
    asked = datetime.fromisoformat(sent["asked"])
    return Question(sent["key"], sent.get("payload", ""), asked, _time(sent.get("until")), sent.get("rejected"))


def _time(sent: str | None) -> datetime | None:
    return datetime.fromisoformat(sent) if sent else None
