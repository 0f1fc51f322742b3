import { END } from "@langchain/langgraph";

/** The little of a compiled graph that says what its nodes are. */
interface Structure {
  nodes?: Record<string, { bound?: Structure } | undefined>;
  streamChannels?: unknown;
}

/** Whether the task in a namespace is a subgraph itself, or an entrypoint, which keeps its work in tasks. */
export function onlyDelegates(root: object, namespace: string): boolean {
  let graph: Structure | undefined;
  let node: Structure | undefined = root;
  for (const part of namespace.split("|")) {
    graph = node;
    node = graph?.nodes?.[part.split(":")[0] ?? ""]?.bound;
  }
  return node !== undefined && (node.nodes !== undefined || graph?.streamChannels === END);
}
