package io.agentdrain;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;

final class ShutdownTest {
  static void closesInReverseOnceAndPastFailures() {
    List<String> seen = new CopyOnWriteArrayList<>();
    Agent agent = new Agent("127.0.0.1:0");
    agent.logTo((message, cause) -> seen.add(message));
    agent.onFlush("telemetry", () -> seen.add("telemetry"));
    agent.onShutdown("database", () -> seen.add("database"));
    agent.onShutdown("server", () -> {
      throw new StackOverflowError();
    });
    Tests.equal(false, agent.shutdown());
    Tests.equal(false, agent.shutdown());
    Tests.equal(List.of("closing server failed", "database", "telemetry"), seen);
  }

  static void letsAnExecutorsTasksFinish() throws Exception {
    ExecutorService pool = Executors.newSingleThreadExecutor();
    Future<Boolean> interrupted = pool.submit(() -> {
      while (!pool.isShutdown()) {
        Thread.yield();
      }
      return Thread.interrupted();
    });
    Future<String> queued = pool.submit(() -> "ran");
    Agent agent = new Agent("127.0.0.1:0");
    agent.onShutdown("pool", pool);
    Tests.equal(true, agent.shutdown());
    Tests.equal(List.of(false, "ran", true), List.of(interrupted.get(), queued.get(), pool.isTerminated()));
  }

  static void interruptsAnExecutorsSlowTasks() {
    ExecutorService pool = Executors.newSingleThreadExecutor();
    Future<String> slow = pool.submit(() -> new LinkedBlockingQueue<String>().take());
    Closer.closeAll(List.of(Closer.of("pool", pool)), Duration.ofMillis(400), (message, cause) -> { });
    Tests.equal(InterruptedException.class, Tests.thrown(ExecutionException.class, slow::get).getCause().getClass());
  }

  static void goesOnPastWhatIgnoresInterrupts() throws Exception {
    CompletableFuture<Void> release = new CompletableFuture<>();
    CompletableFuture<Void> last = new CompletableFuture<>();
    ExecutorService pool = Executors.newSingleThreadExecutor();
    pool.execute(release::join);
    List<String> failed = new ArrayList<>();
    List<Closer> closers = List.of(
        Closer.of("pool", pool), new Closer("hung", limit -> release.join()), new Closer("last", limit -> last.complete(null)));
    Tests.equal(false, Closer.closeAll(closers, Duration.ofMillis(600), (message, cause) -> failed.add(message)));
    last.get();
    Tests.equal(List.of("closing pool failed", "closing hung failed"), failed.subList(0, 2));
    release.complete(null);
  }
}
