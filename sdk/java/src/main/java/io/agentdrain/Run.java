package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/**
 * A run that this process owns. Any thread may use it. Once the run has left, each call throws
 * {@link StoppedException}, and so does one that is waiting.
 */
public final class Run {
  private static final int LONGEST_MESSAGE = 64 << 10;

  record Claim(String run, long epoch) {
    static Claim of(Json.Fields fields) {
      return new Claim(fields.text("run"), fields.number("epoch"));
    }
  }

  final Claim claim;
  final Scope scope = new Scope();
  private final Client client;
  private final Outbox outbox;
  private final Outbox.Sender events = new Outbox.Sender(this);
  private final Json.Fields assignment;
  // Keeps writes in the order of their seq. It is fair, so questions that other threads are
  // waiting to open are opened before the first of them parks the run.
  private final ReentrantLock writing = new ReentrantLock(true);
  private final Set<Thread> insideEffects = ConcurrentHashMap.newKeySet();
  private long seq;
  private byte[] input;
  private byte[] state;
  private Signal signal;

  Run(Client client, Outbox outbox, Json.Fields assignment) {
    this.client = client;
    this.outbox = outbox;
    this.assignment = assignment;
    claim = Claim.of(assignment);
  }

  public String id() {
    return claim.run();
  }

  /** Returns a number that rises each time that the run gets an owner. */
  public long epoch() {
    return claim.epoch();
  }

  /** Returns the W3C trace context that the run was created with, as a carrier that may be empty. */
  public Map<String, String> trace() {
    Map<?, ?> fields = Json.Fields.of(assignment.values().get("trace")).values();
    return fields.entrySet().stream().collect(Collectors.toMap(e -> e.getKey().toString(), e -> e.getValue().toString()));
  }

  /** Returns the name of the run's thread of turns, or an empty string. */
  public String key() {
    return assignment.text("key");
  }

  public byte[] input() {
    return input;
  }

  /** Returns the last checkpoint when the handler was called. */
  public Optional<byte[]> state() {
    return Optional.ofNullable(state);
  }

  /** Returns what woke the run, if its state is that of a park. */
  public Optional<Signal> signal() {
    return Optional.ofNullable(signal);
  }

  /** Throws {@link StoppedException} if the run has left. It is for work that an interrupt does not reach. */
  public void throwIfStopped() {
    scope.check();
  }

  /**
   * Stores the state that a successor would need, and returns once that is on disk. With the ledger down, it waits.
   * If the run must move while other threads have effects in flight, it waits for their receipts.
   */
  public void checkpoint(byte[] state) throws InterruptedException {
    // Inside an effect's own call, it would wait for itself.
    Route route = isInsideEffect() ? route("checkpoint") : route("checkpoint").with("mayWait", true);
    Reply reply = flushAndWrite(route, state, StoppedException.Reason.HANDED_OFF);
    while (reply.verdict().equals("wait")) {
      pause();
      reply = write(route("yield"), Client.EMPTY, StoppedException.Reason.HANDED_OFF);
    }
  }

  public void checkpoint(String state) throws InterruptedException {
    checkpoint(state.getBytes(UTF_8));
  }

  /**
   * Stores the state and frees the pod, until a signal of this name or the timeout, which is null for none.
   * It always throws, and has a type so that a handler can say {@code return run.park(...)}.
   */
  public byte[] park(byte[] state, String name, Duration timeout) throws InterruptedException {
    flushAndWrite(route("park").with("name", name).with("timeout", timeout), state, StoppedException.Reason.PARKED);
    throw new IllegalStateException("the sidecar did not stop a run that parked");
  }

  public byte[] park(String state, String name, Duration timeout) throws InterruptedException {
    return park(state.getBytes(UTF_8), name, timeout);
  }

  /**
   * Returns the answer to a question, or empty if it timed out. If the question is still open, the run parks and this
   * throws {@link StoppedException}. When the question closes, the handler is called again from its last checkpoint.
   *
   * @param key unique in the run. If it comes again with another question the run is Held, so checkpoint whatever the
   *     question is made from before you ask.
   * @param timeout null for none. Zero or less runs out at once.
   */
  public Optional<byte[]> ask(String key, byte[] question, Duration timeout) throws InterruptedException {
    if (isInsideEffect()) {
      throw new IllegalStateException(
          "question " + Json.write(key) + " is asked inside an effect, where the run cannot park: ask it before the effect");
    }
    return new Asking(this, key, timeout).awaitAnswer(question);
  }

  public Optional<byte[]> ask(String key, String question, Duration timeout) throws InterruptedException {
    return ask(key, question.getBytes(UTF_8), timeout);
  }

  /**
   * Makes a question visible and answerable, and does not park. To have several open at once, open each, and then
   * ask each with the same arguments.
   */
  public void openQuestion(String key, byte[] question, Duration timeout) throws InterruptedException {
    new Asking(this, key, timeout).open(question);
  }

  public void openQuestion(String key, String question, Duration timeout) throws InterruptedException {
    openQuestion(key, question.getBytes(UTF_8), timeout);
  }

  /**
   * Discards an answer that the handler cannot use, and opens its question again with a new timeout, which is null for
   * none. The description shows the first KiB of the reason. Ask again to wait for the next answer.
   */
  public void reopen(String key, String reason, Duration timeout) throws InterruptedException {
    new Asking(this, key, timeout).reopen(reason);
  }

  /** Appends to the run's stream. It waits only for room in a bounded buffer. The next checkpoint covers it. */
  public void emit(byte[] data) throws InterruptedException {
    scope.call(() -> {
      outbox.add(events, data);
      return null;
    });
  }

  public void emit(String data) throws InterruptedException {
    emit(data.getBytes(UTF_8));
  }

  /**
   * Returns the result of the last run with this one's key to succeed. It throws an {@link AgentdrainException} with
   * the code expired if there was one, and retention has removed it.
   */
  public Optional<byte[]> previous() throws InterruptedException {
    try {
      return Optional.of(read(route("previous")));
    } catch (AgentdrainException refusal) {
      if (refusal.code().equals("not_found")) {
        return Optional.empty();
      }
      throw refusal;
    }
  }

  public byte[] effect(String key, Effect perform) throws Exception {
    return effect(key, EffectOptions.NONE, perform);
  }

  /**
   * Calls perform once for a key, on this thread, however often the step is repeated: a repeat gets the stored result.
   * It throws what perform does, or a TimeoutException if the options' limit interrupts it.
   * Give the options a fingerprint, so that a call with other arguments never gets this one's result.
   */
  public byte[] effect(String key, EffectOptions options, Effect perform) throws Exception {
    boolean outermost = insideEffects.add(Thread.currentThread());
    try {
      return scope.call(() -> new EffectAttempt(this, key, options, perform).make());
    } finally {
      if (outermost) {
        insideEffects.remove(Thread.currentThread());
      }
    }
  }

  private boolean isInsideEffect() {
    return insideEffects.contains(Thread.currentThread());
  }

  void stop(StoppedException.Reason reason) {
    scope.end(() -> new StoppedException(reason));
  }

  Route route(String verb) {
    return Route.run(id(), verb);
  }

  byte[] read(Route route) throws InterruptedException {
    return scope.call(() -> client.read(route));
  }

  private void flush() throws InterruptedException {
    scope.call(() -> {
      outbox.flush(events);
      return null;
    });
  }

  /** Waits between the tries of a write. It holds no lock, so the receipts that are awaited get through. */
  void pause() throws InterruptedException {
    scope.call(() -> {
      Thread.sleep(Client.POLL_MILLIS);
      return null;
    });
  }

  Reply flushAndWrite(Route route, byte[] body, StoppedException.Reason ifStopped) throws InterruptedException {
    Objects.requireNonNull(body, "state");
    flush();
    return write(route, body, ifStopped);
  }

  Reply write(Route route, byte[] body, StoppedException.Reason ifStopped) throws InterruptedException {
    return scope.call(() -> {
      writing.lockInterruptibly();
      try {
        return send(numbered(route), body, ifStopped);
      } finally {
        writing.unlock();
      }
    });
  }

  /** Makes a write that only the run's leaving cuts short. An interrupt repeats it with the same seq. */
  Reply writeWhole(Route route, byte[] body, StoppedException.Reason ifStopped) {
    writing.lock();
    try {
      Route numbered = numbered(route);
      return Scope.uninterruptibly(() -> scope.call(() -> send(numbered, body, ifStopped)));
    } finally {
      writing.unlock();
    }
  }

  private Route numbered(Route route) {
    return route.with("epoch", epoch()).with("seq", ++seq);
  }

  private Reply send(Route route, byte[] body, StoppedException.Reason ifStopped) throws InterruptedException {
    try {
      Reply reply = client.persist(route, body);
      if (reply.verdict().equals("stop")) {
        stop(ifStopped);
        scope.check();
      }
      return reply;
    } catch (AgentdrainException refusal) {
      if (refusal.code().equals("fenced")) {
        stop(StoppedException.Reason.FENCED);
      }
      scope.check();
      throw refusal;
    }
  }

  /** Calls the handler and stores its outcome, unless the run has left meanwhile. */
  void execute(Handler handler, BiConsumer<String, Throwable> log) {
    try {
      byte[] result = scope.call(() -> {
        load();
        return handler.handle(this);
      });
      conclude("succeed", Objects.requireNonNullElse(result, Client.EMPTY));
    } catch (Throwable failure) {
      // An Error too, such as a stack overflow, is the failure of one run.
      if (!scope.hasEnded()) {
        fail(failure, log);
      }
    } finally {
      stop(StoppedException.Reason.ENDED);
    }
  }

  private void fail(Throwable failure, BiConsumer<String, Throwable> log) {
    log.accept("run " + Json.write(id()) + " failed", failure);
    byte[] message = Objects.requireNonNullElse(failure.getMessage(), failure.toString()).getBytes(UTF_8);
    byte[] body = Arrays.copyOf(message, Math.min(message.length, LONGEST_MESSAGE));
    try {
      try {
        conclude("fail", body);
      } catch (AgentdrainException lostEvents) {
        conclude("fail", body);
      }
    } catch (AgentdrainException refusal) {
      log.accept("the outcome of run " + Json.write(id()) + " was refused", refusal);
    } catch (StoppedException stopped) {
      // It is stored, or the run has left.
    }
  }

  private void conclude(String verb, byte[] body) {
    Scope.uninterruptibly(() -> {
      flush();
      return null;
    });
    writeWhole(route(verb), body, StoppedException.Reason.ENDED);
  }

  private void load() throws InterruptedException {
    input = read(route("input"));
    if (assignment.number("checkpoints") > 0) {
      state = read(route("state"));
    }
    if (assignment.values().get("signal") instanceof Map<?, ?> values) {
      Json.Fields woken = new Json.Fields(values);
      String name = woken.text("name");
      String id = woken.text("id");
      boolean timedOut = woken.flag("timedOut");
      signal = new Signal(name, id, timedOut ? Client.EMPTY : read(route("signal").with("name", name).with("id", id)), timedOut);
    }
  }
}
