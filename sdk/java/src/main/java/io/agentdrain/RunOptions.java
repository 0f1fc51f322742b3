package io.agentdrain;

import java.time.Duration;

/**
 * Describes a new run. Any part may be null.
 *
 * @param expected how long it will take, which tells a drain whether to let it finish in place
 * @param key its thread: runs with one key run one at a time, in the order of their creation
 * @param deadline the time from now after which it fails
 */
public record RunOptions(Duration expected, String key, Duration deadline) {
  public static final RunOptions NONE = new RunOptions(null, null, null);

  public RunOptions withExpected(Duration expected) {
    return new RunOptions(expected, key, deadline);
  }

  public RunOptions withKey(String key) {
    return new RunOptions(expected, key, deadline);
  }

  public RunOptions withDeadline(Duration deadline) {
    return new RunOptions(expected, key, deadline);
  }

  Route addTo(Route route) {
    return route.with("expected", expected).with("key", key).with("deadline", deadline);
  }
}
