package io.agentdrain;

import java.time.Duration;
import java.util.Objects;

/** Says how to recover an effect of unknown outcome, and how long it may take. */
public final class EffectOptions {
  /** An unknown outcome holds the run for an operator. */
  public static final EffectOptions NONE = new EffectOptions(null, null, null);

  final String recovery;
  final Effect find;
  final Duration limit;

  private EffectOptions(String recovery, Effect find, Duration limit) {
    this.recovery = recovery;
    this.find = find;
    this.limit = limit;
  }

  /** Declares that the destination acts once on each idempotency key, so the call is simply made again. */
  public static EffectOptions idempotent() {
    return new EffectOptions("idempotent", null, null);
  }

  /** Asks the destination: find returns the effect's result, or throws {@link NotDoneException}. */
  public static EffectOptions reconcile(Effect find) {
    return new EffectOptions("reconcile", Objects.requireNonNull(find), null);
  }

  /** Interrupts the call after this long. A draining pod that has less time left does not begin it. */
  public EffectOptions within(Duration limit) {
    return new EffectOptions(recovery, find, limit);
  }
}
