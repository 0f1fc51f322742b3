package io.agentdrain;

/** The outcome of a run that ended without a result. */
public final class RunFailedException extends Exception {
  private static final long serialVersionUID = 1;
  private final transient RunInfo info;

  RunFailedException(RunInfo info, String detail) {
    super("run " + Json.write(info.id()) + " is " + info.state() + (detail.isEmpty() ? "" : ": " + detail));
    this.info = info;
  }

  public RunInfo info() {
    return info;
  }
}
