package io.agentdrain;

/**
 * A message that a run waits for. A second with the same name and ID, which may be empty, is a duplicate if it has the
 * same payload, and a conflict if not.
 */
public record Signal(String name, String id, byte[] payload, boolean timedOut) {
  public Signal(String name, String id, byte[] payload) {
    this(name, id, payload, false);
  }
}
