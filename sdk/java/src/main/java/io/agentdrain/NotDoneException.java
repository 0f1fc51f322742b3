package io.agentdrain;

/** Proves that an effect did not happen, so that it may be tried again. Any other exception leaves that unknown. */
public final class NotDoneException extends Exception {
  private static final long serialVersionUID = 1;

  public NotDoneException(String message) {
    super(message);
  }

  public NotDoneException(Throwable cause) {
    super(cause);
  }
}
