package io.agentdrain;

/** This process no longer has the run. Let it end the handler. */
public final class StoppedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Why a run has left. */
  public enum Reason {
    /** The checkpoint is stored, and another pod goes on from it. */
    HANDED_OFF,
    /** The run waits on no pod, for a signal or an answer. */
    PARKED,
    /** The run was cancelled, or passed its deadline. */
    CANCELLED,
    /** The run was taken away between checkpoints. */
    FENCED,
    /** Its handler has ended. */
    ENDED
  }

  private final Reason reason;

  StoppedException(Reason reason) {
    super("the run is no longer here: " + reason);
    this.reason = reason;
  }

  public Reason reason() {
    return reason;
  }
}
