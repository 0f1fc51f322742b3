"""The values that the protocol carries."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Self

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

    @property
    def ended(self) -> bool:
        return self.state in ("Succeeded", "Failed", "Cancelled")

    @classmethod
    def from_json(cls, body: bytes) -> Self:
        sent = json.loads(body)
        fields = {name: sent.get(name) for name in Info.__dataclass_fields__}
        for name in ("created", "since", "deadline"):
            fields[name] = fields[name] and datetime.fromisoformat(fields[name])
        fields["unknown_effects"] = tuple(sent.get("unknownEffects", ()))
        return cls(**fields)
