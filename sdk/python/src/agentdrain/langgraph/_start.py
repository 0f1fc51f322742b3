"""Builds the record that an owner starts from."""

import json
from typing import Any

from .._run import Run
from ._questions import key_of, payload_of
from ._record import ERROR, INPUT_TASK, INTERRUPT, RESUME, VERSION, Position, Question, Record, Result, unpack
from ._thread import Thread


async def load_record(run: Run, thread: Thread, start_from: Position | None) -> Record:
    if run.state is None:
        record = Record(await thread.left_by_earlier_turns() or dict(start_from or {}))
    elif (stored := json.loads(run.state)).get("version") == VERSION:
        record = Record.from_json(stored)
    elif "version" in stored:
        raise ValueError(f"the checkpoint of run {run.id!r} was written by a newer agentdrain")
    else:
        record = await _convert_first_version(stored, run, thread)

    head = record.position.get("")
    if (newest := await thread.catch_up("", head)) != head:
        asked = list(record.questions.values())
        record.move("", newest)
        record.end_superstep()
        record.displaced, record.questions, record.entries, record.waiting = asked, {}, {}, False
    return record


async def _convert_first_version(stored: dict[str, Any], run: Run, thread: Thread) -> Record:
    """Version 0.1 carried each write that counts, let zombies write to the checkpointer, and parked for a signal."""
    record = Record(stored["position"], started=True, converted=True)
    namespaces = {head: namespace for namespace, head in record.position.items()}
    for head, namespace in namespaces.items():
        saved = await thread.checkpointer.aget_tuple(thread.address(namespace, head))
        for task_id, _, _ in (saved and saved.pending_writes) or ():
            record.distrusted[task_id] = head

    serde, interrupted = thread.checkpointer.serde, []
    for head, task_id, _, channel, kind, value in stored.get("writes", ()):
        if channel == RESUME:
            if task_id != INPUT_TASK:
                record.earlier_answers[task_id] = kind, value
        elif channel == INTERRUPT:
            interrupts = unpack(serde, (kind, value))
            interrupted += [(head, task_id, each) for each in interrupts if each.id == stored.get("interrupt")]
        elif channel != ERROR:
            result = record.results.setdefault(task_id, Result(thread.id, namespaces[head], head, "", []))
            result.writes.append((channel, (kind, value)))

    if interrupted and run.signal:
        # The task that raised the interrupt is the deepest, and wrote it before its callers did.
        head, task_id, interrupt = max(interrupted, key=lambda found: len(namespaces[found[0]]))
        index = len(unpack(serde, record.earlier_answers[task_id])) if task_id in record.earlier_answers else 0
        key, answer = key_of(interrupt.id, index), run.signal.payload.decode(errors="replace")
        record.questions[task_id] = Question(
            key, interrupt.id, payload_of(interrupt), head, "", index, signalled=answer
        )
    return record
