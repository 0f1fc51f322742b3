package io.agentdrain;

/** A call to the outside. Unless it is idempotent, it must not retry. */
@FunctionalInterface
public interface Effect {
  /** Returns what a replay should get. The key is a UUID that is the same for each attempt. */
  byte[] call(String idempotencyKey) throws Exception;
}
