import static java.nio.charset.StandardCharsets.UTF_8;

import io.agentdrain.Agent;
import io.agentdrain.AgentdrainException;
import io.agentdrain.EffectOptions;
import io.agentdrain.NotDoneException;
import io.agentdrain.PuppetJson;
import io.agentdrain.Run;
import io.agentdrain.RunFailedException;
import io.agentdrain.RunInfo;
import io.agentdrain.RunOptions;
import io.agentdrain.Signal;
import io.agentdrain.StoppedException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;

/** The Java SDK's puppet. ../../README.md says what it does. */
final class Puppet {
  private static final Set<String> FOR_HANDLERS =
      Set.of("checkpoint", "emit", "park", "ask", "reopen", "previous", "effect", "return", "throw");
  private static final Agent AGENT = new Agent();
  private static final Map<String, BlockingQueue<Command>> INBOXES = new ConcurrentHashMap<>();
  private static final Map<List<String>, CountDownLatch> RELEASES = new ConcurrentHashMap<>();

  private record Command(Map<?, ?> fields) {
    String text(String name) {
      return fields.get(name) instanceof String text ? text : "";
    }

    Map<String, String> strings(String name) {
      Map<String, String> strings = new HashMap<>();
      ((Map<?, ?>) fields.get(name)).forEach((key, value) -> strings.put(key.toString(), value.toString()));
      return strings;
    }

    byte[] data() {
      return text("data").getBytes(UTF_8);
    }

    boolean flag(String name) {
      return Boolean.TRUE.equals(fields.get(name));
    }

    Duration millis(String name) {
      return fields.get(name) instanceof Long millis && millis != 0 ? Duration.ofMillis(Math.max(0, millis)) : null;
    }

    CountDownLatch released() {
      return RELEASES.computeIfAbsent(List.of(text("run"), text("key")), key -> new CountDownLatch(1));
    }

    void answer(Callable<Object> call) {
      try {
        Object value = call.call();
        if (value instanceof RunInfo info) {
          say("id", fields.get("id"), "value", titled(info.state()), "duplicate", info.duplicate());
        } else {
          say("id", fields.get("id"), "value", value);
        }
      } catch (Exception failure) {
        say("id", fields.get("id"), "error", code(failure));
        if (failure instanceof StoppedException stopped) {
          throw stopped;
        }
      }
    }
  }

  public static void main(String[] args) throws InterruptedException {
    AGENT.onFlush("telemetry", () -> say("event", "closed", "name", "telemetry"));
    AGENT.onShutdown("database", () -> say("event", "closed", "name", "database"));
    AGENT.onShutdown("server", () -> {
      say("event", "closed", "name", "server");
      throw new IOException("it fails");
    });
    AGENT.handle("work", Puppet::work);
    AGENT.attached().thenRun(() -> say("event", "attached"))
        .thenCompose(attached -> AGENT.draining()).thenRun(() -> say("event", "draining"));
    inBackground(() -> new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().forEach(Puppet::dispatch));
    AGENT.serve();
  }

  private static void inBackground(Runnable work) {
    Thread thread = new Thread(() -> {
      try {
        work.run();
      } catch (StoppedException stopped) {
        // The handler's own thread reports that the run has left.
      }
    });
    thread.setDaemon(true);
    thread.start();
  }

  private static void dispatch(String line) {
    Command command = new Command(PuppetJson.read(line));
    if (FOR_HANDLERS.contains(command.text("op"))) {
      INBOXES.get(command.text("run")).add(command);
    } else {
      inBackground(() -> command.answer(() -> obey(command)));
    }
  }

  private static Object obey(Command command) throws Exception {
    String id = command.text("run");
    RunOptions options = RunOptions.NONE.withKey(command.text("key")).withTrace(command.strings("trace"));
    Signal signal = new Signal(command.text("name"), command.text("signalId"), command.data());
    return switch (command.text("op")) {
      case "start" -> AGENT.start(id, "work", command.data(), options);
      case "submit" -> AGENT.submit(id, "work", command.data(), options);
      case "describe" -> AGENT.describe(id);
      case "cancel" -> AGENT.cancel(id);
      case "retry" -> AGENT.retry(id);
      case "signal" -> AGENT.signal(id, signal);
      case "answer" -> AGENT.answer(id, command.text("key"), command.data());
      case "info" -> summary(AGENT.describe(id));
      case "release" -> {
        command.released().countDown();
        yield null;
      }
      case "result" -> text(AGENT.result(id));
      case "slots" -> Integer.toString(AGENT.awaitSlots());
      default -> {
        AGENT.follow(id, command.text("cursor"), event ->
            say("event", "follow", "run", id, "kind", lower(event.kind()), "cursor", event.cursor(), "data", event.text()));
        yield null;
      }
    };
  }

  private static String summary(RunInfo info) {
    RunInfo.Mismatch mismatch = info.mismatch();
    return json("state", titled(info.state()), "cause", info.cause(),
        "questions", info.questions().stream().map(q -> Map.of("key", q.key(), "payload", q.payload(), "rejected", q.rejected())).toList(),
        "untakenSignals", info.untakenSignals().stream().map(s -> Map.of("name", s.name(), "id", s.id())).toList(),
        "mismatch", mismatch == null ? null : Map.of("kind", mismatch.kind(), "key", mismatch.key()));
  }

  private static byte[] work(Run run) throws Exception {
    BlockingQueue<Command> inbox = new LinkedBlockingQueue<>();
    INBOXES.put(run.id(), inbox);
    Object woken = run.signal().map(s -> Map.of("name", s.name(), "data", text(s.payload()), "timedOut", s.timedOut())).orElse(null);
    say("event", "run", "run", run.id(), "epoch", run.epoch(), "key", run.key(), "trace", run.trace(), "input", text(run.input()),
        "state", run.state().map(Puppet::text).orElse(null), "signal", woken);
    try {
      while (true) {
        Command command = next(run, inbox);
        if (command.flag("parallel")) {
          inBackground(() -> command.answer(() -> act(run, command)));
          continue;
        }
        command.answer(() -> act(run, command));
        if (command.text("op").equals("return")) {
          return command.data();
        }
        if (command.text("op").equals("throw")) {
          throw new IOException(command.text("data"));
        }
      }
    } catch (StoppedException stopped) {
      say("event", "left", "run", run.id(), "why", code(stopped));
      throw stopped;
    }
  }

  private static Command next(Run run, BlockingQueue<Command> inbox) throws InterruptedException {
    try {
      return inbox.take();
    } catch (InterruptedException interrupted) {
      run.throwIfStopped();
      throw interrupted;
    }
  }

  private static String act(Run run, Command command) throws Exception {
    switch (command.text("op")) {
      case "checkpoint" -> run.checkpoint(command.data());
      case "emit" -> run.emit(command.data());
      case "park" -> run.park(command.data(), command.text("name"), command.millis("timeoutMs"));
      case "reopen" -> run.reopen(command.text("key"), command.text("data"), command.millis("timeoutMs"));
      case "ask" -> {
        return run.ask(command.text("key"), command.data(), command.millis("timeoutMs")).map(Puppet::text).orElse(null);
      }
      case "previous" -> {
        return run.previous().map(Puppet::text).orElse(null);
      }
      case "effect" -> {
        return text(effect(run, command));
      }
      default -> { }
    }
    return null;
  }

  private static byte[] effect(Run run, Command command) throws Exception {
    EffectOptions options = switch (command.text("recovery")) {
      case "idempotent" -> EffectOptions.idempotent();
      case "reconcile" -> EffectOptions.reconcile(key -> {
        say("event", "reconcile", "run", run.id(), "idempotencyKey", key);
        if (command.flag("findsNothing")) {
          return null;
        }
        if (command.flag("found")) {
          return "found".getBytes(UTF_8);
        }
        throw new NotDoneException("not found");
      });
      default -> EffectOptions.NONE;
    };
    if (!command.text("fingerprint").isEmpty()) {
      options = options.withFingerprint(command.text("fingerprint"));
    }
    return run.effect(command.text("key"), options.within(command.millis("withinMs")), key -> {
      say("event", "perform", "run", run.id(), "idempotencyKey", key);
      switch (command.text("perform")) {
        case "not-done" -> throw new NotDoneException("refused");
        case "error" -> throw new IOException("timed out");
        case "hang" -> new CountDownLatch(1).await();
        case "held" -> command.released().await();
        default -> { }
      }
      return command.data();
    });
  }

  private static String code(Exception failure) {
    if (failure instanceof StoppedException stopped) {
      return lower(stopped.reason());
    }
    if (failure instanceof AgentdrainException refusal) {
      return refusal.code();
    }
    return failure instanceof RunFailedException ? "failed" : "other";
  }

  private static synchronized void say(Object... pairs) {
    System.out.writeBytes((json(pairs) + "\n").getBytes(UTF_8));
    System.out.flush();
  }

  private static String json(Object... pairs) {
    Map<Object, Object> object = new HashMap<>();
    for (int i = 0; i < pairs.length; i += 2) {
      object.put(pairs[i], pairs[i + 1]);
    }
    return PuppetJson.write(object);
  }

  private static String text(byte[] data) {
    return new String(data, UTF_8);
  }

  private static String lower(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }

  private static String titled(Enum<?> value) {
    return value.name().charAt(0) + lower(value).substring(1);
  }
}
