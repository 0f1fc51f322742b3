package io.agentdrain;

import java.time.Duration;
import java.util.Map;

/**
 * Describes a new run. Any part may be null.
 *
 * @param expected how long it will take, which tells a drain whether to let it finish in place
 * @param key its thread: runs with one key run one at a time, in the order of their creation
 * @param deadline the time from now after which it fails
 * @param trace a carrier of W3C trace context, with the keys traceparent and tracestate
 */
public record RunOptions(Duration expected, String key, Duration deadline, Map<String, String> trace) {
  public static final RunOptions NONE = new RunOptions(null, null, null, null);

  public RunOptions withExpected(Duration expected) {
    return new RunOptions(expected, key, deadline, trace);
  }

  public RunOptions withKey(String key) {
    return new RunOptions(expected, key, deadline, trace);
  }

  public RunOptions withDeadline(Duration deadline) {
    return new RunOptions(expected, key, deadline, trace);
  }

  public RunOptions withTrace(Map<String, String> trace) {
    return new RunOptions(expected, key, deadline, trace);
  }

  Route addTo(Route route) {
    Map<String, String> carrier = trace == null ? Map.of() : trace;
    return route.with("expected", expected).with("key", key).with("deadline", deadline)
        .with("traceparent", carrier.get("traceparent")).with("tracestate", carrier.get("tracestate"));
  }
}
