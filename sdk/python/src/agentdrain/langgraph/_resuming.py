"""Corrects how LangGraph resumes a graph. It takes private parts of LangGraph, so the package pins its versions.

A graph that is starting passes its own config to the checkpointer, and reads that config again afterwards.
"""

from types import FrameType
from typing import Any

from langchain_core.runnables import RunnableConfig


class _PartlyUsedLimit(int):
    """LangGraph adds the recursion limit to its current step once, to find the last.

    Subgraphs inherit the same object and get the whole limit, which a smaller number would not give them.
    """

    used = 0

    def __radd__(self, step: int) -> int:
        used, self.used = self.used, 0
        return step + int(self) - used


def deduct_steps(config: RunnableConfig, used: int) -> None:
    """Counts the steps that earlier owners took against the recursion limit."""
    config["recursion_limit"] = limit = _PartlyUsedLimit(config["recursion_limit"])
    limit.used = used


def take_input(config: RunnableConfig) -> None:
    """Makes a subgraph take its input, though the graph around it is resuming."""
    config["configurable"]["__pregel_resuming"] = False


def withhold_durability(config: RunnableConfig) -> str | None:
    """Returns the graph's durability, and keeps it from subgraphs. One with no checkpointer crashes on "sync"."""
    durability: str | None = config["configurable"].pop("__pregel_durability", None)
    return durability


def keep_finished_tasks(reader: FrameType) -> None:
    """Stops a resumed subgraph from running its finished tasks again. `reader` is the frame that reads its checkpoint.

    LangGraph takes each subgraph for a replay of history, because its config has the key "checkpoint_id", set to None.
    It has decided that before it calls the checkpointer, so the flag can only be reached on its loop.
    """
    loop: Any = reader.f_locals.get("self")
    if getattr(loop, "is_replaying", False) and not loop.checkpoint_config["configurable"].get("checkpoint_id"):
        loop.is_replaying = False
