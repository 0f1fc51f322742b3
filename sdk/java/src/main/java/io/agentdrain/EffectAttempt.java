package io.agentdrain;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** An intent, the call, and its receipt. */
record EffectAttempt(Run run, String key, EffectOptions options, Effect perform) {
  byte[] make() throws Exception {
    Route receipt = run.route("receipt").with("key", key);
    Reply intent = intend();
    if (intent.verdict().equals("replay")) {
      return run.read(receipt);
    }
    try {
      byte[] result = Objects.requireNonNullElse(callWithinLimit(intent), Client.EMPTY);
      run.writeWhole(receipt, result, StoppedException.Reason.FENCED);
      return result;
    } catch (Throwable failure) {
      String outcome = failure instanceof NotDoneException ? "not-done" : "unknown";
      try {
        run.writeWhole(receipt.with("outcome", outcome), Client.EMPTY, StoppedException.Reason.FENCED);
      } catch (AgentdrainException unwritten) {
        failure.addSuppressed(unwritten);
      }
      throw failure;
    }
  }

  private Reply intend() throws InterruptedException {
    Route route = run.route("intent").with("key", key).with("recovery", options.recovery).with("duration", options.limit)
        .with("fingerprint", options.fingerprint);
    while (!Thread.interrupted()) {
      Reply intent = run.writeWhole(route, Client.EMPTY, StoppedException.Reason.FENCED);
      if (!intent.verdict().equals("wait")) {
        return intent;
      }
      run.pause();
    }
    throw new InterruptedException();
  }

  private byte[] callWithinLimit(Reply intent) throws Exception {
    if (options.limit == null) {
      return call(intent);
    }
    Scope timed = new Scope();
    CompletableFuture<Void> timer = new CompletableFuture<>();
    timer.exceptionally(late -> {
      timed.end(Overdue::new);
      return null;
    });
    try {
      return timed.call(() -> {
        timer.orTimeout(options.limit.toNanos(), TimeUnit.NANOSECONDS);
        return call(intent);
      });
    } catch (Overdue late) {
      throw new TimeoutException("effect " + Json.write(key) + " took more than " + options.limit);
    } finally {
      timer.complete(null);
    }
  }

  private byte[] call(Reply intent) throws Exception {
    if (intent.verdict().equals("reconcile")) {
      byte[] found = find(intent.idempotencyKey());
      if (found != null) {
        return found;
      }
      run.throwIfStopped();
    }
    return perform.call(intent.idempotencyKey());
  }

  /** Returns null if the earlier attempt did not happen. */
  private byte[] find(String idempotencyKey) throws Exception {
    try {
      return options.find.call(idempotencyKey);
    } catch (NotDoneException absent) {
      return null;
    }
  }

  private static final class Overdue extends RuntimeException {
    private static final long serialVersionUID = 1;
  }
}
