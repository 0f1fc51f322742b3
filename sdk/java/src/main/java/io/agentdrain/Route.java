package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.time.Duration;

/** The path and query of a request. */
record Route(String target) {
  private static final String RUNS = "/v1/runs/";

  static Route run(String id, String verb) {
    if (id.isEmpty()) {
      throw new AgentdrainException("invalid", 400, "the run ID is empty");
    }
    return new Route(RUNS + escape(id) + (verb.isEmpty() ? "" : "/" + verb));
  }

  boolean isOfARun() {
    return target.startsWith(RUNS);
  }

  /** Adds a parameter, unless it is null. */
  Route with(String name, Object value) {
    if (value == null) {
      return this;
    }
    // Zero would mean no limit at all.
    String text = value instanceof Duration time ? Math.max(1, time.toMillis()) + "ms" : value.toString();
    return new Route(target + (target.contains("?") ? "&" : "?") + name + "=" + escape(text));
  }

  static String escape(String text) {
    // Encoding would turn it into a question mark, and so make two names one.
    if (!UTF_8.newEncoder().canEncode(text)) {
      throw new AgentdrainException("invalid", 400, "a name has half of a surrogate pair");
    }
    // An ID of dots must reach the sidecar, to be refused by name.
    return URLEncoder.encode(text, UTF_8).replace("+", "%20").replace(".", "%2E");
  }
}
