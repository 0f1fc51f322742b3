package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

/** An item of a run's stream. Its cursor resumes the stream after it. */
public record Event(Kind kind, String cursor, byte[] data) {
  /** Says what an event's data is. */
  public enum Kind {
    /** What the run emitted. */
    DATA,
    /** A cursor. A step is being repeated: discard the events after that cursor. */
    RESET,
    /** The run's description, as JSON. It is the last event. */
    END
  }

  public String text() {
    return new String(data, UTF_8);
  }
}
