package io.agentdrain;

import java.time.Instant;
import java.util.List;
import java.util.Locale;

/** Describes a run. Text that does not apply is empty, and the deadline is null if there is none. */
public record RunInfo(
    String id, String handler, State state, String cause, long epoch, long checkpoints, long handoffs, long crashes,
    long repeated, Instant created, Instant since, String pod, String key, Instant deadline, String awaits,
    List<String> unknownEffects) {

  /** Where a run stands. */
  public enum State {
    PENDING, RUNNING, PARKED, HELD, SUCCEEDED, FAILED, CANCELLED;

    public boolean ended() {
      return this == SUCCEEDED || this == FAILED || this == CANCELLED;
    }
  }

  static RunInfo parse(byte[] json) {
    Json.Fields run = Json.fields(json);
    return new RunInfo(
        run.text("id"), run.text("handler"), State.valueOf(run.text("state").toUpperCase(Locale.ROOT)),
        run.text("cause"), run.number("epoch"), run.number("checkpoints"), run.number("handoffs"),
        run.number("crashes"), run.number("repeated"), run.time("created"), run.time("since"), run.text("pod"),
        run.text("key"), run.time("deadline"), run.text("awaits"),
        run.list("unknownEffects").stream().map(String::valueOf).toList());
  }
}
