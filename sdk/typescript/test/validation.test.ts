import { MemorySaver } from "@langchain/langgraph-checkpoint";
import { deltaChannelHistoryTests, validate } from "@langchain/langgraph-checkpoint-validation";

import { AgentdrainSaver } from "../src/langgraph/index.js";

// The suite knows by this name what the wrapped saver does not do.
const initializer = { checkpointerName: "MemorySaver", createCheckpointer: () => new AgentdrainSaver(new MemorySaver()) };
validate(initializer);
deltaChannelHistoryTests(initializer);
