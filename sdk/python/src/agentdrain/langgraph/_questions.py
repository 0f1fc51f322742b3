"""Turns interrupts into the run's questions, and their answers into the values that `interrupt()` returns."""

import asyncio
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langgraph.types import Interrupt
from pydantic_core import to_json

from .._errors import Error
from .._fingerprint import digest
from .._run import POLL_INTERVAL, Run
from ._gate import Task, task_id_in
from ._journal import Journal
from ._record import ERROR, RESUME, Entry, Question, Writes, pack, unpack
from ._thread import Thread

log = logging.getLogger("agentdrain")


def payload_of(interrupt: Interrupt) -> str:
    return to_json(interrupt.value, fallback=repr).decode()


def key_of(interrupt_id: str, index: int) -> str:
    return f"{interrupt_id}.{index + 1}" if index else interrupt_id


def _value_of(answer: bytes) -> Any:
    try:
        return json.loads(answer)
    except ValueError:
        return answer.decode(errors="replace")


class Questions:
    """A pass is one call of the graph, which ends when it finishes, raises, or can only wait for answers."""

    def __init__(self, run: Run, thread: Thread, journal: Journal, signal: str) -> None:
        self._run, self._thread, self._journal, self._signal = run, thread, journal, signal
        self._record = journal.record
        self._answers: dict[str, bytes] = {}
        """The answers that this pass delivers, by task."""
        self._interrupted: set[str] = set()
        self._finished: set[str] = set()
        self._raised: set[str] = set()
        self._rejections: dict[str, BaseException] = {}
        self._failed_checkpoints: set[str] = set()

    async def begin_pass(self) -> None:
        """Returns when the graph has something to do. Until then the run is parked."""
        while True:
            verdicts = await self._read_answers()
            if self._answers or not self._record.waiting:
                break
            if b"wait" not in verdicts:
                await self._emit_new()
                await self._run._await_answer()
            await asyncio.sleep(POLL_INTERVAL)
        self._record.waiting = False
        self._interrupted, self._finished, self._raised = set(), set(), set()
        self._rejections, self._failed_checkpoints = {}, set()
        for task_id, answer in self._answers.items():
            self._deliver(self._record.questions[task_id], answer)

    async def _read_answers(self) -> set[bytes]:
        """Opens each question that is not yet open, and returns their verdicts."""
        self._answers, verdicts = {}, set()
        for task_id, question in list(self._record.questions.items()):
            if task_id in self._record.results:
                continue
            if question.signalled is not None:
                self._answers[task_id] = question.signalled.encode()
                continue
            verdict, answer = await self._run._ask_once(question.key, question.payload.encode(), signal=self._signal)
            verdicts.add(verdict)
            if answer is not None:
                self._answers[task_id] = answer
        return verdicts

    async def _emit_new(self) -> None:
        for question in self._record.questions.values():
            if not question.emitted:
                event = {"id": question.interrupt_id, "value": json.loads(question.payload), "key": question.key}
                await self._run.emit(to_json({"interrupt": event}))
                question.emitted = True
        await self._journal.store()

    def _deliver(self, question: Question, answer: bytes) -> None:
        if not question.delivered:
            # As in LangGraph, the recursion limit starts again with each answer.
            for entry in self._record.entries.values():
                entry.first_step = None
        # What was made of a rejected answer is forgotten, unless the same one has been given again.
        if question.answer_digest != digest(answer):
            for task_id in question.derived_tasks:
                self._record.results.pop(task_id, None)
                self._record.earlier_answers.pop(task_id, None)
                self._record.distrusted[task_id] = question.checkpoint
            for namespace, head in question.derived_heads.items():
                self._record.move(namespace, head)
                self._record.entries[namespace] = Entry(None, None)
            question.derived_tasks, question.derived_heads = [], {}
        question.delivered, question.answer_digest = True, digest(answer)

    def resume_values(self, checkpoint: str, saved: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """Returns what each task's interrupts return, in order. `saved` is what the checkpointer has of that."""
        serde = self._thread.checkpointer.serde
        values = saved | {task: unpack(serde, packed) for task, packed in self._record.earlier_answers.items()}
        for task_id, answer in self._answers.items():
            if (question := self._record.questions.get(task_id)) and question.checkpoint == checkpoint:
                values[task_id] = [*values.get(task_id, [])[: question.index], _value_of(answer)]
        return values

    def answered_around(self, task: Task | None) -> list[Question]:
        """Returns the questions whose answers this task, or one that called it, has in hand."""
        ids = [task_id_in(each.namespace) for each in (task, *task.callers())] if task else []
        return [
            self._record.questions[each] for each in ids if each in self._answers and each in self._record.questions
        ]

    def note_interrupt(
        self, task_id: str, node: str, checkpoint: str, interrupts: Sequence[Interrupt], taken: list[Any]
    ) -> None:
        """`taken` is the answers that the task took before it stopped."""
        questions = self._record.questions
        self._interrupted.add(task_id)
        # An interrupt comes first from the task that raised it, and then from each of its callers.
        others = {question.interrupt_id for asker, question in questions.items() if asker != task_id}
        own = next((interrupt for interrupt in interrupts if interrupt.id not in others), None)
        if own and task_id in questions and questions[task_id].index >= len(taken):
            return
        questions.pop(task_id, None)
        self._answers.pop(task_id, None)
        if taken:
            self._record.earlier_answers[task_id] = pack(self._thread.checkpointer.serde, taken)
        if own:
            question = Question(key_of(own.id, len(taken)), own.id, payload_of(own), checkpoint, node, len(taken))
            questions[task_id] = self._continue_displaced(question)

    def _continue_displaced(self, new: Question) -> Question:
        """Keeps a question's key through an update from outside, if the same node asks the very same thing."""
        same = [old for old in self._record.displaced if (old.node, old.payload) == (new.node, new.payload)]
        if len(same) != 1 or same[0].index != new.index:
            return new
        self._record.displaced.remove(same[0])
        return replace(new, key=same[0].key, emitted=same[0].emitted)

    def note_outcome(self, task_id: str, checkpoint: str, writes: Writes, caller: Task | None) -> None:
        outcome = dict(writes)
        if ERROR not in outcome:
            self._finished.add(task_id)
            for question in self.answered_around(caller):
                question.derived_tasks.append(task_id)
            return
        self._failed_checkpoints.add(checkpoint)
        # A task that was only cancelled has not raised an Exception.
        if isinstance(outcome[ERROR], Exception):
            self._raised.add(task_id)
            if (own := self._record.questions.get(task_id)) and len(outcome.get(RESUME, ())) > own.index:
                self._rejections[task_id] = outcome[ERROR]

    async def end_pass(self) -> bool:
        """Stores the questions that the graph has stopped at, and returns whether there are any."""
        await self._journal.stored()
        for task_id, question in list(self._record.questions.items()):
            if task_id in self._record.results:
                continue
            if task_id not in self._interrupted:
                # Its caller has taken another path this time.
                del self._record.questions[task_id]
            elif task_id in self._answers:
                raise ValueError(
                    f"the interrupt in {question.node!r} cannot be answered: its graph has no checkpointer"
                )
        self._record.waiting = not self._interrupted.isdisjoint(self._record.questions)
        # This also keeps the thread's bookmark if the graph had nothing to do.
        await self._journal.store()
        return self._record.waiting

    async def reject_answers(self, error: Exception) -> bool:
        """Opens each question again whose answer may be why the graph raised. It returns whether there was any."""
        rejections = {task: cause for task, cause in self._rejections.items() if task in self._record.questions}
        if not rejections and not isinstance(error, Error):
            rejections = dict.fromkeys(self._refused_by_a_reducer(), error)
        for task_id, cause in rejections.items():
            question = self._record.questions[task_id]
            log.warning("run %r rejected the answer to %r", self._run.id, question.key, exc_info=cause)
            self._record.results.pop(task_id, None)
            question.delivered = False
        if not rejections:
            return False
        self._record.waiting = True
        await self._journal.store()
        for task_id, cause in rejections.items():
            question = self._record.questions[task_id]
            if question.signalled is None:
                await self._run.reopen(question.key, f"{type(cause).__name__}: {cause}")
            question.signalled = None
        return True

    def _refused_by_a_reducer(self) -> set[str]:
        """Returns the answered tasks that finished, in a graph that raised though none of its tasks did."""
        in_graph, in_subgraphs = set(), set()
        for task_id in self._record.questions.keys() & self._record.results.keys():
            result = self._record.results[task_id]
            if result.checkpoint in self._failed_checkpoints:
                continue
            if not result.namespace:
                in_graph.add(task_id)
            elif self._record.entries.get(result.namespace, Entry(None, None)).caller in self._raised:
                in_subgraphs.add(task_id)
        # The outer graph applies its results at the end of each pass, so those of earlier passes were good.
        return in_subgraphs or in_graph & self._finished or in_graph
