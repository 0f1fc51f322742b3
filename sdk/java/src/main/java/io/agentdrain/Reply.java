package io.agentdrain;

/** The sidecar's answer, from an HTTP request or from the call stream. */
record Reply(int status, String idempotencyKey, byte[] body) {}
