package io.agentdrain;

import java.time.Duration;
import java.util.Objects;

/** Says what an effect's arguments are, how to recover it if its outcome is unknown, and how long it may take. */
public final class EffectOptions {
  /** An unknown outcome holds the run for an operator. */
  public static final EffectOptions NONE = new EffectOptions(null, null, null, null);

  final String recovery;
  final Effect find;
  final Duration limit;
  final String fingerprint;

  private EffectOptions(String recovery, Effect find, Duration limit, String fingerprint) {
    this.recovery = recovery;
    this.find = find;
    this.limit = limit;
    this.fingerprint = fingerprint;
  }

  /** Declares that the destination acts once on each idempotency key, so the call is simply made again. */
  public static EffectOptions idempotent() {
    return new EffectOptions("idempotent", null, null, null);
  }

  /**
   * Asks the destination. If the effect happened, find returns its result, which may be empty. If it did not, find
   * returns null or throws {@link NotDoneException}, and the call is made.
   */
  public static EffectOptions reconcile(Effect find) {
    return new EffectOptions("reconcile", Objects.requireNonNull(find), null, null);
  }

  /** Interrupts the call after this long. A draining pod that has less time left does not begin it. */
  public EffectOptions within(Duration limit) {
    return new EffectOptions(recovery, find, limit, fingerprint);
  }

  /**
   * Ties the effect's key to the arguments of its call. If the key comes again with other arguments, the run is Held,
   * and does not get the first call's result.
   *
   * @param arguments a byte[] or a String, or plain data: records, maps with string keys, lists, sets and arrays of
   *     strings, numbers, booleans, enums, UUIDs, Instants, LocalDates and nulls. The order of a map or a set does not matter.
   * @throws IllegalArgumentException for anything else
   */
  public EffectOptions withFingerprint(Object arguments) {
    return new EffectOptions(recovery, find, limit, Fingerprint.of(arguments));
  }
}
