"""Tells the nodes that are safe to enter again from those that may do work of their own."""

from typing import Any

from langgraph.graph import END
from langgraph.pregel import Pregel


def only_delegates(graph: Pregel[Any, Any, Any, Any], namespace: str) -> bool:
    """Whether the task in a namespace is a subgraph itself, or an entrypoint, which keeps its work in tasks."""
    *enclosing, name = (part.partition(":")[0] for part in namespace.split("|"))
    for outer in enclosing:
        inner = graph.nodes[outer].bound if outer in graph.nodes else None
        if not isinstance(inner, Pregel):
            return False
        graph = inner
    is_entrypoint = graph.stream_channels == END
    return name in graph.nodes and (is_entrypoint or isinstance(graph.nodes[name].bound, Pregel))
