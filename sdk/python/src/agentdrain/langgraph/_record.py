"""The run's checkpoint: which graph checkpoints count, and what has happened since them."""

import base64
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from langgraph.checkpoint.serde.base import SerializerProtocol

# The ID of the checkpoint that counts, for the graph ("") and each subgraph's namespace.
Position = dict[str, str]
# A value as the checkpointer's serializer gives it: its type, and its bytes in base64.
Packed = tuple[str, str]
Writes = list[tuple[str, Any]]

# LangGraph's special channels. Their names are part of its stored format.
ERROR, INTERRUPT, RESUME = "__error__", "__interrupt__", "__resume__"
# The task under which LangGraph stores a Command that was the graph's input.
INPUT_TASK = "00000000-0000-0000-0000-000000000000"

VERSION = 2
# Writes larger than this stay out of the record, so that they cannot take it past the ledger's limit.
MAX_CARRIED = 16 << 20


def pack(serde: SerializerProtocol, value: Any) -> Packed:
    kind, data = serde.dumps_typed(value)
    return kind, base64.b64encode(data).decode()


def unpack(serde: SerializerProtocol, packed: Packed) -> Any:
    return serde.loads_typed((packed[0], base64.b64decode(packed[1])))


def ends_with_its_task(namespace: str) -> bool:
    """A subgraph's namespace has a task's ID in it, unless the subgraph keeps its state from call to call."""
    return ":" in namespace


@dataclass
class Result:
    """What a task wrote. The record carries it until the checkpointer has it."""

    thread: str
    namespace: str
    checkpoint: str
    task_path: str
    writes: list[tuple[str, Packed]]

    @property
    def size(self) -> int:
        return sum(len(packed[1]) for _, packed in self.writes)


@dataclass
class Entry:
    """How the graph, or a subgraph, was entered."""

    first_step: int | None
    """The step from which the recursion limit counts, or None if it starts anew."""
    caller: str | None
    """The ID of the task that called it."""


@dataclass
class Question:
    """A task's latest interrupt. It is kept until that task's result is final."""

    key: str
    interrupt_id: str
    payload: str
    checkpoint: str
    node: str
    """The names of the task's node and of those around it."""
    index: int
    """How many of the task's interrupts came before this one."""
    emitted: bool = False
    signalled: str | None = None
    """The answer, if it came as a signal to a run that version 0.1 had parked."""
    delivered: bool = False
    answer_digest: str | None = None
    """It outlasts a rejection, to tell whether the next answer is the same."""
    derived_tasks: list[str] = field(default_factory=list)
    """The tasks that were called with that answer in hand."""
    derived_heads: dict[str, str | None] = field(default_factory=dict)
    """Where each subgraph stood before it was called with that answer in hand."""


@dataclass
class Record:
    position: Position
    started: bool = False
    """The graph has taken this run's input."""
    waiting: bool = False
    """The graph can do nothing more until a question is answered."""
    entries: dict[str, Entry] = field(default_factory=dict)
    """By namespace."""
    results: dict[str, Result] = field(default_factory=dict)
    """By task, as are the next three."""
    questions: dict[str, Question] = field(default_factory=dict)
    earlier_answers: dict[str, Packed] = field(default_factory=dict)
    distrusted: dict[str, str] = field(default_factory=dict)
    """Tasks whose writes in the checkpointer do not count, each with its checkpoint."""
    displaced: list[Question] = field(default_factory=list)
    """Questions whose tasks an update from outside has replaced. The new tasks may ask them again."""
    converted: bool = False
    """Version 0.1 began this superstep. It did not mark its checkpoints, so they look like those from outside."""

    def to_json(self) -> bytes:
        carried, room = {}, MAX_CARRIED
        for task_id, result in self.results.items():
            if result.size <= room:
                carried[task_id], room = result, room - result.size
        return json.dumps({"version": VERSION, **vars(self), "results": carried}, default=vars).encode()

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        record = cls(**{name: stored[name] for name in cls.__dataclass_fields__})
        record.entries = {namespace: Entry(**entry) for namespace, entry in stored["entries"].items()}
        record.results = {task_id: Result(**result) for task_id, result in stored["results"].items()}
        record.questions = {task_id: Question(**question) for task_id, question in stored["questions"].items()}
        record.displaced = [Question(**question) for question in stored["displaced"]]
        return record

    def move(self, namespace: str, checkpoint: str | None) -> None:
        """Changes the checkpoint that counts, and forgets the tasks of the last."""
        left = self.position.pop(namespace, None)
        if checkpoint:
            self.position[namespace] = checkpoint
        self.results = {task: result for task, result in self.results.items() if result.checkpoint != left}
        self.distrusted = {task: parent for task, parent in self.distrusted.items() if parent != left}
        for task_id in [task for task, question in self.questions.items() if question.checkpoint == left]:
            del self.questions[task_id]
            self.earlier_answers.pop(task_id, None)

    def forget_subgraphs(self, namespaces: Iterable[str]) -> None:
        for namespace in list(namespaces):
            self.move(namespace, None)
            self.entries.pop(namespace, None)

    def end_superstep(self) -> None:
        """Forgets what belongs to the tasks of the outer graph's last superstep."""
        self.forget_subgraphs(filter(ends_with_its_task, self.position))
        self.earlier_answers.clear()
        self.displaced.clear()
        self.converted = False
