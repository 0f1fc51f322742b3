"""Lets an agent's runs outlive its pod.

Register a handler, and call `Run.checkpoint` after each step. When the pod is replaced or dies,
another calls the same handler with the last checkpoint.

This is a thin client of the sidecar, which makes every decision about a drain.
"""

from ._agent import Agent
from ._errors import Conflict, Error, Invalid, NotDone, NotFound, Refused, RunError, TooLarge, Unavailable
from ._model import Event, Info, Signal, State, Stop
from ._run import Handler, Run

__all__ = [
    "Agent",
    "Conflict",
    "Error",
    "Event",
    "Handler",
    "Info",
    "Invalid",
    "NotDone",
    "NotFound",
    "Refused",
    "Run",
    "RunError",
    "Signal",
    "State",
    "Stop",
    "TooLarge",
    "Unavailable",
]
