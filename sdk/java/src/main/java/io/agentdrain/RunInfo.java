package io.agentdrain;

import java.time.Instant;
import java.util.List;
import java.util.Locale;

/**
 * Describes a run. Text and lists that do not apply are empty, and the deadline is null if there is none.
 *
 * @param questions those that are open, the oldest first
 * @param untakenSignals the first 100 signals that it was sent and has not taken
 * @param mismatch null, unless the run is Held because a key came again with other content
 * @param duplicate whether the start, submit, signal or answer that returned this had been made before
 */
public record RunInfo(
    String id, String handler, State state, String cause, long epoch, long checkpoints, long handoffs, long crashes,
    long repeated, Instant created, Instant since, String pod, String key, Instant deadline, String awaits,
    List<String> unknownEffects, List<Question> questions, List<UntakenSignal> untakenSignals, Mismatch mismatch,
    boolean duplicate) {

  /** Where a run stands. */
  public enum State {
    PENDING, RUNNING, PARKED, HELD, SUCCEEDED, FAILED, CANCELLED;

    public boolean ended() {
      return this == SUCCEEDED || this == FAILED || this == CANCELLED;
    }
  }

  /**
   * An open question. Only {@link Agent#describe} fills its payload and rejected.
   *
   * @param payload the question, as text
   * @param until when it times out, or null
   * @param rejected why the run discarded an earlier answer
   */
  public record Question(String key, String payload, Instant asked, Instant until, String rejected) {
    private static Question of(Json.Fields fields) {
      return new Question(
          fields.text("key"), fields.text("payload"), fields.time("asked"), fields.time("until"), fields.text("rejected"));
    }
  }

  /** A signal that the run was sent, and has not parked for. */
  public record UntakenSignal(String name, String id) {}

  /** Names what came again with other content. Its kind is "effect" or "question". */
  public record Mismatch(String kind, String key) {}

  static RunInfo parse(byte[] json) {
    return parse(json, false);
  }

  static RunInfo parse(byte[] json, boolean duplicate) {
    Json.Fields run = Json.fields(json);
    Json.Fields mismatch = Json.Fields.of(run.values().get("mismatch"));
    return new RunInfo(
        run.text("id"), run.text("handler"), State.valueOf(run.text("state").toUpperCase(Locale.ROOT)),
        run.text("cause"), run.number("epoch"), run.number("checkpoints"), run.number("handoffs"),
        run.number("crashes"), run.number("repeated"), run.time("created"), run.time("since"), run.text("pod"),
        run.text("key"), run.time("deadline"), run.text("awaits"),
        run.list("unknownEffects").stream().map(String::valueOf).toList(),
        run.objects("questions").stream().map(Question::of).toList(),
        run.objects("untakenSignals").stream().map(signal -> new UntakenSignal(signal.text("name"), signal.text("id"))).toList(),
        mismatch.values().isEmpty() ? null : new Mismatch(mismatch.text("kind"), mismatch.text("key")), duplicate);
  }
}
