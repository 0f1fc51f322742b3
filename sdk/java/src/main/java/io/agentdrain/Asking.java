package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;

/** The writes of one question. */
record Asking(Run run, String key, Duration timeout) {
  private static final int LONGEST_REASON = 1 << 10;

  Optional<byte[]> awaitAnswer(byte[] question) throws InterruptedException {
    String verdict = open(question);
    while (verdict.equals("open")) {
      // This returns only if the run cannot park yet.
      run.flushAndWrite(run.route("await-answer"), Client.EMPTY, StoppedException.Reason.PARKED);
      run.pause();
      verdict = open(question);
    }
    return verdict.equals("timed-out") ? Optional.empty() : Optional.of(run.read(run.route("answer").with("key", key)));
  }

  /** Returns "open", "answered" or "timed-out". */
  String open(byte[] question) throws InterruptedException {
    Objects.requireNonNull(question, "question");
    while (true) {
      String verdict = run.write(route("ask"), question, StoppedException.Reason.FENCED).verdict();
      if (!verdict.equals("wait")) {
        return verdict;
      }
      run.pause();
    }
  }

  void reopen(String reason) throws InterruptedException {
    byte[] whole = reason.getBytes(UTF_8);
    int end = Math.min(whole.length, LONGEST_REASON);
    // A byte of the form 10xxxxxx continues a character, so the cut moves back to where that one begins.
    while (end < whole.length && (whole[end] & 0xC0) == 0x80) {
      end--;
    }
    run.write(route("reopen"), Arrays.copyOf(whole, end), StoppedException.Reason.FENCED);
  }

  private Route route(String verb) {
    return run.route(verb).with("key", key).with("timeout", timeout);
  }
}
