package io.agentdrain;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;

/** A step of the shutdown, which is told how long it has. */
record Closer(String name, Step step) {
  private static final long LEAST_RESERVE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  interface Step {
    void close(Duration limit) throws Exception;
  }

  /** Lets an executor's tasks finish for half of the time, and then interrupts them. */
  static Closer of(String name, ExecutorService executor) {
    return new Closer(name, limit -> {
      executor.shutdown();
      if (executor.awaitTermination(limit.toNanos() / 2, TimeUnit.NANOSECONDS)) {
        return;
      }
      int dropped = executor.shutdownNow().size();
      if (!executor.awaitTermination(limit.toNanos() / 2, TimeUnit.NANOSECONDS)) {
        throw new TimeoutException("a task ignored its interrupt");
      }
      if (dropped > 0) {
        throw new TimeoutException(dropped + " queued tasks were never begun");
      }
    });
  }

  /** Gives each closer what is left of the budget, less a reserve for each later one. Returns whether all closed. */
  static boolean closeAll(List<Closer> closers, Duration budget, BiConsumer<String, Throwable> log) {
    long end = System.nanoTime() + budget.toNanos();
    long reserve = Math.max(LEAST_RESERVE_NANOS, budget.toNanos() / (2L * closers.size()));
    int later = closers.size();
    boolean clean = true;
    for (Closer closer : closers) {
      later--;
      Throwable failure = closer.within(Math.max(reserve, end - System.nanoTime() - later * reserve));
      if (failure != null) {
        clean = false;
        log.accept("closing " + closer.name + " failed", failure);
      }
    }
    return clean;
  }

  private Throwable within(long nanos) {
    long end = System.nanoTime() + nanos;
    FutureTask<Void> closing = new FutureTask<>(() -> {
      step.close(Duration.ofNanos(nanos));
      return null;
    });
    daemon(closing).start();
    return Scope.uninterruptibly(() -> {
      try {
        closing.get(end - System.nanoTime(), TimeUnit.NANOSECONDS);
        return null;
      } catch (ExecutionException failed) {
        return failed.getCause();
      } catch (TimeoutException late) {
        closing.cancel(true);
        return new TimeoutException("it took more than " + Duration.ofNanos(nanos).toMillis() + " ms");
      }
    });
  }

  /** A thread that hangs must not keep the JVM alive. */
  static Thread daemon(Runnable task) {
    Thread thread = new Thread(task, "agentdrain");
    thread.setDaemon(true);
    return thread;
  }
}
