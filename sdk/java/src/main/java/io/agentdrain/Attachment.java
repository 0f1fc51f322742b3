package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/** Keeps the process attached to the sidecar, and runs what it is given. */
final class Attachment {
  private static final Duration DEFAULT_CLEANUP = Duration.ofSeconds(4);
  // The first level of the protocol that has questions and fingerprints. An older sidecar would
  // ignore a fingerprint, and so could give one call the receipt of another.
  private static final int REQUIRED_LEVEL = 2;

  final String process = UUID.randomUUID().toString();
  final Map<String, Handler> handlers = new ConcurrentHashMap<>();
  final CompletableFuture<Void> attached = new CompletableFuture<>();
  final CompletableFuture<Void> draining = new CompletableFuture<>();
  /** Completes at the shutdown, or fails if the sidecar refuses this process. */
  final CompletableFuture<Void> detached = new CompletableFuture<>();
  final ExecutorService threads = Executors.newCachedThreadPool(Closer::daemon);
  final Scope life = new Scope();

  private final Map<Run.Claim, Run> runs = new ConcurrentHashMap<>();
  private final Client client;
  private final Outbox outbox;
  private final BiConsumer<String, Throwable> log;

  Attachment(Client client, BiConsumer<String, Throwable> log) {
    this.client = client;
    this.log = log;
    outbox = new Outbox(client);
  }

  void begin() {
    background(outbox::send);
    background(() -> Client.retry(this::listen));
  }

  private void background(Scope.Work<Void, RuntimeException> loop) {
    threads.execute(() -> {
      try {
        life.call(loop);
      } catch (InterruptedException | RuntimeException failure) {
        if (!life.hasEnded()) {
          log.accept("this process takes no more runs", failure);
          attached.completeExceptionally(failure);
          detached.completeExceptionally(failure);
        }
      }
    });
  }

  /** Throws when the sidecar restarts, and so is tried again. Runs go on meanwhile. */
  private Void listen() throws IOException, InterruptedException {
    List<?> holding = runs.keySet().stream().map(claim -> Map.of("run", claim.run(), "epoch", claim.epoch())).toList();
    String hello = Json.write(Map.of("handlers", List.copyOf(handlers.keySet()), "holding", holding));
    try (Body stream = client.open(route("attach"), hello.getBytes(UTF_8), "*/*")) {
      while (true) {
        receive(Json.fields(stream.line()));
      }
    }
  }

  private synchronized void receive(Json.Fields event) {
    life.check();
    switch (event.text("type")) {
      case "attached" -> {
        if (event.number("level") < REQUIRED_LEVEL) {
          throw new IllegalStateException(
              "the sidecar is too old for this SDK: upgrade the operator (or agentdrain-local), and replace this pod");
        }
        // What users chain to this, or to draining, must not hold up the stream.
        attached.completeAsync(() -> null, threads);
      }
      case "drain" -> draining.completeAsync(() -> null, threads);
      case "run" -> {
        Run run = new Run(client, outbox, event);
        runs.put(run.claim, run);
        threads.execute(() -> {
          try {
            run.execute(handlers.get(event.text("handler")), log);
          } finally {
            runs.remove(run.claim, run);
          }
        });
      }
      case "cancel" -> {
        Run run = runs.get(Run.Claim.of(event));
        if (run != null) {
          run.stop(event.text("reason").equals("cancelled") ? StoppedException.Reason.CANCELLED : StoppedException.Reason.FENCED);
        }
      }
      default -> { }
    }
  }

  /** Returns the time that is left for cleaning up. */
  Duration awaitDrain() {
    if (runs.isEmpty() && (!attached.isDone() || attached.isCompletedExceptionally())) {
      return DEFAULT_CLEANUP;
    }
    try {
      long millis = Json.fields(client.tryAWhile(route("drain"), Client.EMPTY).body()).number("cleanupMillis");
      // The end of the drain may overtake a run's "stop".
      long moment = System.nanoTime() + TimeUnit.SECONDS.toNanos(1);
      for (Run run : runs.values()) {
        run.scope.awaitEnd(moment - System.nanoTime());
      }
      return Duration.ofMillis(millis);
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    } catch (RuntimeException failure) {
      log.accept("shutting down without a drain", failure);
    }
    return DEFAULT_CLEANUP;
  }

  /** Cancels the runs that are left, and closes the streams. */
  synchronized void end() {
    runs.values().forEach(run -> run.stop(StoppedException.Reason.FENCED));
    life.end(() -> new AgentdrainException("refused", 503, "this agent has shut down"));
    detached.complete(null);
  }

  private Route route(String verb) {
    return new Route("/v1/processes/" + process + "/" + verb);
  }
}
