package io.agentdrain;

import java.io.IOException;
import java.net.URI;
import java.util.Map;

/** A refusal by the sidecar or the ledger. */
public final class AgentdrainException extends RuntimeException {
  private static final long serialVersionUID = 1;
  private final String code;
  private final int status;

  AgentdrainException(String code, int status, String message) {
    super(message);
    this.code = code;
    this.status = status;
  }

  static AgentdrainException unreachable(IOException cause) {
    AgentdrainException error = new AgentdrainException("unavailable", 503, "the sidecar is unreachable: " + cause);
    error.initCause(cause);
    return error;
  }

  static AgentdrainException notASidecar(URI base, int status) {
    return new AgentdrainException("", status, base + " answered with the status " + status);
  }

  /** Returns the protocol's code: refused, unavailable, not_found, conflict, too_large or invalid; or else expired. */
  public String code() {
    return code;
  }

  /** Returns the HTTP status with which to answer your own caller. */
  public int status() {
    return status;
  }

  /** Returns the headers for that answer. With a 503, they send the retry to another pod. */
  public Map<String, String> headers() {
    return status == 503 ? Map.of("Retry-After", "1", "Connection", "close") : Map.of();
  }
}
