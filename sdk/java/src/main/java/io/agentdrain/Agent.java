package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;

/**
 * One process's connection to the sidecar, which makes every decision about a drain. Any thread may use it.
 * A call that the sidecar refuses throws {@link AgentdrainException}.
 */
public final class Agent {
  /** The headers of a response that {@link #writeEvents} fills. */
  public static final Map<String, String> EVENT_STREAM_HEADERS = Map.of(
      "Content-Type", "text/event-stream", "Cache-Control", "no-store", "X-Accel-Buffering", "no", "Connection", "close");

  /** Takes the events of a stream. */
  @FunctionalInterface
  public interface Follower<E extends Exception> {
    void accept(Event event) throws E;
  }

  /** Sends a response's status and headers, and returns its body. */
  @FunctionalInterface
  public interface Response {
    OutputStream begin() throws IOException;
  }

  private final Client client;
  private final Attachment attachment;
  private final Streams streams;
  private final Deque<Closer> closers = new ConcurrentLinkedDeque<>();
  private final Deque<Closer> flushes = new ConcurrentLinkedDeque<>();
  private final AtomicBoolean begun = new AtomicBoolean();
  private final AtomicBoolean stopping = new AtomicBoolean();
  private final CompletableFuture<Boolean> stopped = new CompletableFuture<>();
  // Not java.util.logging, whose own shutdown hook silences it for the whole drain.
  private volatile BiConsumer<String, Throwable> log = (message, cause) -> {
    System.err.println("agentdrain: " + message);
    cause.printStackTrace();
  };

  /** Finds the sidecar at $AGENTDRAIN_ADDRESS, or else in this pod. */
  public Agent() {
    this(Optional.ofNullable(System.getenv("AGENTDRAIN_ADDRESS")).filter(set -> !set.isEmpty()).orElse("127.0.0.1:7421"));
  }

  /** Finds the sidecar at HOST:PORT. */
  public Agent(String address) {
    client = new Client(address);
    attachment = new Attachment(client, (message, cause) -> log.accept(message, cause));
    streams = new Streams(client, attachment.life);
  }

  /** Sends failures to your logger, and not to standard error. */
  public void logTo(BiConsumer<String, Throwable> log) {
    this.log = Objects.requireNonNull(log);
  }

  /** Registers a handler under a name, before {@link #serve} or {@link #attach}. */
  public void handle(String name, Handler handler) {
    if (begun.get()) {
      throw new IllegalStateException("register the handler " + name + " before serve or attach");
    }
    attachment.handlers.put(name, handler);
  }

  /**
   * Takes runs until the JVM begins to exit, as on SIGTERM. Its one shutdown hook then calls {@link #shutdown}.
   * It throws IllegalStateException if the sidecar refuses this process, or is older than this SDK.
   */
  public void serve() throws InterruptedException {
    Runtime.getRuntime().addShutdownHook(new Thread(this::shutdown, "agentdrain-shutdown"));
    attach();
    try {
      attachment.detached.get();
    } catch (ExecutionException refused) {
      throw new IllegalStateException("this process cannot take runs: " + refused.getCause().getMessage(), refused.getCause());
    } finally {
      if (attachment.detached.isDone()) {
        shutdown();
      }
    }
  }

  /** Takes runs in the background, with no hook. It is for a framework that will call {@link #shutdown}. */
  public void attach() {
    if (!begun.getAndSet(true)) {
      attachment.begin();
    }
  }

  /** Completes once the sidecar has first accepted this process, and fails if it refuses. */
  public CompletableFuture<Void> attached() {
    return attachment.attached.copy();
  }

  /** Completes when the pod begins to drain. */
  public CompletableFuture<Void> draining() {
    return attachment.draining.copy();
  }

  /** Says when to answer with {@code Connection: close}, so that kept-alive clients move to another pod. */
  public boolean isDraining() {
    return attachment.draining.isDone();
  }

  /**
   * Runs a handler on this pod, or is refused. The same ID, handler, key and input again start nothing, and the
   * description is marked as a duplicate. Anything else under an ID that is taken is a conflict.
   */
  public RunInfo start(String id, String handler, byte[] input, RunOptions options) throws InterruptedException {
    return deliver(options.addTo(Route.run(id, "start").with("handler", handler).with("process", attachment.process)), input);
  }

  public RunInfo start(String id, String handler, byte[] input) throws InterruptedException {
    return start(id, handler, input, RunOptions.NONE);
  }

  public RunInfo start(String id, String handler, String input) throws InterruptedException {
    return start(id, handler, input.getBytes(UTF_8));
  }

  /** Is start for any pod. The run waits until one has room. */
  public RunInfo submit(String id, String handler, byte[] input, RunOptions options) throws InterruptedException {
    return deliver(options.addTo(Route.run(id, "submit").with("handler", handler)), input);
  }

  public RunInfo submit(String id, String handler, byte[] input) throws InterruptedException {
    return submit(id, handler, input, RunOptions.NONE);
  }

  public RunInfo submit(String id, String handler, String input) throws InterruptedException {
    return submit(id, handler, input.getBytes(UTF_8));
  }

  /** Wakes a run, from any pod. If the run has yet to park for the signal, it is kept until then. */
  public RunInfo signal(String id, Signal signal) throws InterruptedException {
    return deliver(Route.run(id, "signal").with("name", signal.name()).with("id", signal.id()), signal.payload());
  }

  /**
   * Closes a run's question, from any pod. The same answer again is a duplicate. It throws with the code conflict if
   * the question has closed in any other way, and not_found if the run has not asked it.
   */
  public RunInfo answer(String id, String key, byte[] answer) throws InterruptedException {
    return deliver(Route.run(id, "answer").with("key", key), answer);
  }

  public RunInfo answer(String id, String key, String answer) throws InterruptedException {
    return answer(id, key, answer.getBytes(UTF_8));
  }

  /** Ends a run, wherever it is. One that has ended keeps its outcome. */
  public RunInfo cancel(String id) throws InterruptedException {
    return post(Route.run(id, "cancel"));
  }

  /** Lets a Failed or Held run go on from its last checkpoint, with a new deadline unless that is null. */
  public RunInfo retry(String id, Duration deadline) throws InterruptedException {
    return post(Route.run(id, "retry").with("deadline", deadline));
  }

  public RunInfo retry(String id) throws InterruptedException {
    return retry(id, null);
  }

  public RunInfo describe(String id) throws InterruptedException {
    return RunInfo.parse(client.tryAWhile(Route.run(id, ""), null).body());
  }

  /** Waits for a run to end, through handoffs and outages, and while it is Held. */
  public byte[] result(String id) throws RunFailedException, InterruptedException {
    try {
      // A run that succeeds within the minute takes one request.
      return client.read(Route.run(id, "success").with("wait", "1m"));
    } catch (AgentdrainException refusal) {
      if (!refusal.code().equals("conflict")) {
        throw refusal;
      }
    }
    RunInfo info;
    do {
      info = RunInfo.parse(client.read(Route.run(id, "").with("wait", "1m")));
    } while (!info.state().ended());
    if (info.state() == RunInfo.State.SUCCEEDED) {
      return client.read(Route.run(id, "result"));
    }
    boolean hasMessage = info.cause().equals("HandlerFailed");
    throw new RunFailedException(info, hasMessage ? new String(client.read(Route.run(id, "result")), UTF_8) : info.cause());
  }

  /** Waits until this pod has room, and returns for how many runs. A draining pod refuses. */
  public int awaitSlots() throws InterruptedException {
    long free;
    do {
      free = Json.fields(client.read(new Route("/v1/slots?wait=1m"))).number("free");
    } while (free == 0);
    return (int) Math.min(free, Integer.MAX_VALUE);
  }

  /**
   * Passes on a run's events after a cursor, or from the start if that is null, through handoffs and outages.
   * It returns after the END event, and throws with the code refused when this agent shuts down.
   */
  public <E extends Exception> void follow(String id, String cursor, Follower<E> follower) throws E, InterruptedException {
    streams.follow(id, cursor, follower);
  }

  /**
   * Writes a run's stream as server-sent events, after lastEventId unless that is null. It returns at the stream's
   * end, or when this agent or its sidecar stops, and a browser then resumes by itself. It does not close the output.
   */
  public void writeEvents(String id, String lastEventId, OutputStream out) throws IOException, InterruptedException {
    writeEvents(id, lastEventId, () -> out);
  }

  /** Is the same, but begins the response only once the run is found, so that a refusal can have its own status. */
  public void writeEvents(String id, String lastEventId, Response response) throws IOException, InterruptedException {
    streams.writeEvents(id, lastEventId, response);
  }

  /** Registers something to close after the drain. The last registered is closed first. */
  public void onShutdown(String name, AutoCloseable resource) {
    closers.push(new Closer(name, limit -> resource.close()));
  }

  /** Registers an executor as a closer. Its tasks have half of its time to finish, and are then interrupted. */
  public void onShutdown(String name, ExecutorService executor) {
    closers.push(Closer.of(name, executor));
  }

  /** Registers a flush of telemetry, which comes after every closer so that it sees them. */
  public void onFlush(String name, AutoCloseable flush) {
    flushes.push(new Closer(name, limit -> flush.close()));
  }

  /**
   * Waits for the drain, cancels any run that is left, runs the closers and flushes telemetry. A step that fails or
   * hangs is logged, and stops no other. An interrupt cuts only the wait for the drain. Later calls wait for the first.
   *
   * @return whether every step succeeded
   */
  public boolean shutdown() {
    if (!stopping.getAndSet(true)) {
      try {
        Duration budget = attachment.awaitDrain();
        attachment.end();
        List<Closer> steps = new ArrayList<>(List.of(Closer.of("handlers", attachment.threads)));
        steps.addAll(closers);
        steps.addAll(flushes);
        boolean clean = Closer.closeAll(steps, budget, log);
        client.close();
        stopped.complete(clean);
      } finally {
        stopped.complete(false);
      }
    }
    return stopped.join();
  }

  /** Posts an input, a signal or an answer. The status is 201 only the first time. */
  private RunInfo deliver(Route route, byte[] body) throws InterruptedException {
    Reply reply = client.tryAWhile(route, Objects.requireNonNullElse(body, Client.EMPTY));
    return RunInfo.parse(reply.body(), reply.status() == 200);
  }

  private RunInfo post(Route route) throws InterruptedException {
    return RunInfo.parse(client.tryAWhile(route, Client.EMPTY).body());
  }
}
