"""Lets an agent's runs outlive its pod.

Register a handler, and call `Run.checkpoint` after each step. When the pod is replaced or dies,
another calls the same handler with the last checkpoint.

This is a thin client of the sidecar, which makes every decision about a drain.
"""

from ._agent import Agent
from ._errors import Conflict, Error, Expired, Invalid, NotDone, NotFound, Refused, RunError, TooLarge, Unavailable
from ._model import Event, Info, Mismatch, Question, Signal, State, Stop, UntakenSignal
from ._run import Handler, Run

__all__ = [
    "Agent",
    "Conflict",
    "Error",
    "Event",
    "Expired",
    "Handler",
    "Info",
    "Invalid",
    "Mismatch",
    "NotDone",
    "NotFound",
    "Question",
    "Refused",
    "Run",
    "RunError",
    "Signal",
    "State",
    "Stop",
    "TooLarge",
    "Unavailable",
    "UntakenSignal",
]
