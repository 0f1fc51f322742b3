package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

/** The sidecar's answer, from an HTTP request or from the call stream. */
record Reply(int status, String idempotencyKey, byte[] body) {
  /** Returns the body of the reply to an owner's write. */
  String verdict() {
    return new String(body, UTF_8);
  }
}
