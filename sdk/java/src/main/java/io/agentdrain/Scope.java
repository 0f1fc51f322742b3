package io.agentdrain;

import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Interrupts the threads that are inside it when it ends, and tells them why. */
final class Scope {
  interface Work<T, E extends Exception> {
    T call() throws E, InterruptedException;
  }

  private final Set<Thread> inside = new HashSet<>();
  private final CountDownLatch ended = new CountDownLatch(1);
  private Supplier<? extends RuntimeException> why;

  /** The first reason stands. */
  synchronized void end(Supplier<? extends RuntimeException> reason) {
    if (why == null) {
      why = reason;
      ended.countDown();
      inside.stream().filter(thread -> thread != Thread.currentThread()).forEach(Thread::interrupt);
    }
  }

  boolean hasEnded() {
    return ended.getCount() == 0;
  }

  void awaitEnd(long nanos) throws InterruptedException {
    ended.await(nanos, TimeUnit.NANOSECONDS);
  }

  synchronized void check() {
    if (why != null) {
      throw why.get();
    }
  }

  <T, E extends Exception> T call(Work<T, E> work) throws E, InterruptedException {
    boolean outermost = enter();
    try {
      return work.call();
    } catch (InterruptedException interrupted) {
      check();
      throw interrupted;
    } finally {
      if (outermost) {
        leave();
      }
    }
  }

  private synchronized boolean enter() {
    check();
    return inside.add(Thread.currentThread());
  }

  private synchronized void leave() {
    inside.remove(Thread.currentThread());
    if (why != null) {
      // The thread may be a pool's, and go on to other work.
      Thread.interrupted();
    }
  }

  /** Repeats work that is interrupted, and leaves the interrupt for the caller's next wait. */
  static <T> T uninterruptibly(Work<T, RuntimeException> work) {
    boolean interrupted = Thread.interrupted();
    try {
      while (true) {
        try {
          return work.call();
        } catch (InterruptedException again) {
          interrupted = true;
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
