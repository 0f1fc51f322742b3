package io.agentdrain;

/** Does the work of a run, on a thread of its own that is interrupted when the run leaves. */
@FunctionalInterface
public interface Handler {
  /** Returns the result; null is an empty one. What it throws fails the run, unless the run has left. */
  byte[] handle(Run run) throws Exception;
}
