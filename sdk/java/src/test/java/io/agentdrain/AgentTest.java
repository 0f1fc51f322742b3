package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeoutException;

/** What is particular to Java. The conformance suite has the rest. */
final class AgentTest {
  private static final String ID = "a b/c.";

  private interface Scenario {
    void play(Agent agent) throws Exception;
  }

  static void writesServerSentEvents() throws Exception {
    Handler handler = run -> {
      run.emit("one");
      run.emit("two\nlines");
      return null;
    };
    with(handler, agent -> {
      agent.result(ID);
      List<Event> events = new ArrayList<>();
      agent.follow(ID, null, events::add);
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      agent.writeEvents(ID, events.get(0).cursor(), out);
      String text = out.toString(UTF_8);
      Tests.equal(List.of(false, true, true),
          List.of(text.contains("data: one"), text.contains("data: two\ndata: lines\n"), text.contains("event: end")));
      Tests.equal(404, Tests.thrown(AgentdrainException.class, () -> {
        agent.writeEvents("absent", null, () -> {
          throw new AssertionError("the response was begun");
        });
        return null;
      }).status());
    });
  }

  static void endsAnOpenStreamAtShutdown() throws Exception {
    with(run -> run.park("", "never", null), agent -> {
      CountDownLatch open = new CountDownLatch(1);
      Future<Boolean> interrupted = Tests.inBackground(() -> {
        agent.writeEvents(ID, null, () -> {
          open.countDown();
          return OutputStream.nullOutputStream();
        });
        return Thread.interrupted();
      });
      open.await();
      Tests.equal(true, agent.shutdown());
      Tests.equal(false, interrupted.get());
    });
  }

  static void boundsTheWaitForAHandlerThatIgnoresInterrupts() throws Exception {
    CompletableFuture<Void> begun = new CompletableFuture<>();
    CompletableFuture<byte[]> release = new CompletableFuture<>();
    Handler deaf = run -> {
      begun.complete(null);
      return release.join();
    };
    with(deaf, agent -> {
      List<String> seen = new CopyOnWriteArrayList<>();
      agent.logTo((message, cause) -> seen.add(message));
      agent.onShutdown("database", () -> seen.add("database"));
      begun.get();
      agent.cancel(ID);
      Tests.equal(false, agent.shutdown());
      Tests.equal(List.of("closing handlers failed", "database"), seen);
      release.complete(null);
    });
  }

  static void storesAReceiptAndAResultDespiteAnInterrupt() throws Exception {
    Handler handler = run -> {
      run.effect("mail", key -> {
        Thread.currentThread().interrupt();
        return "sent".getBytes(UTF_8);
      });
      Tests.equal(true, Thread.interrupted());
      byte[] replayed = run.effect("mail", key -> "again".getBytes(UTF_8));
      Thread.currentThread().interrupt();
      return replayed;
    };
    with(handler, agent -> Tests.equal("sent", new String(agent.result(ID), UTF_8)));
  }

  static void interruptsAnOverdueEffect() throws Exception {
    EffectOptions options = EffectOptions.idempotent().within(Duration.ofMillis(20));
    Handler handler = run -> {
      Tests.thrown(TimeoutException.class, () -> run.effect("slow", options, key -> new LinkedBlockingQueue<byte[]>().take()));
      return run.effect("slow", EffectOptions.idempotent(), key -> "second".getBytes(UTF_8));
    };
    with(handler, agent -> Tests.equal("second", new String(agent.result(ID), UTF_8)));
  }

  static void storesCallsAtEitherSideOfTheStreamsLimit() throws Exception {
    Handler handler = run -> {
      for (int size = Calls.MAX_CALL - 100; size <= Calls.MAX_CALL; size++) {
        byte[] result = "\n".repeat(size).getBytes(UTF_8);
        run.effect("e" + size, key -> result);
        Tests.equal(result, run.effect("e" + size, key -> null));
      }
      return null;
    };
    with(handler, agent -> agent.result(ID));
  }

  static void opensSeveralQuestionsBeforeItParks() throws Exception {
    CountDownLatch opened = new CountDownLatch(1);
    Handler handler = run -> {
      run.openQuestion("flight", "which flight?", null);
      run.openQuestion("hotel", "which hotel?", Duration.ofHours(1));
      opened.countDown();
      String flight = new String(run.ask("flight", "which flight?", null).orElseThrow(), UTF_8);
      String hotel = new String(run.ask("hotel", "which hotel?", Duration.ofHours(1)).orElseThrow(), UTF_8);
      return (flight + ", " + hotel).getBytes(UTF_8);
    };
    with(handler, agent -> {
      opened.await();
      List<RunInfo.Question> questions = agent.describe(ID).questions();
      Tests.equal(List.of("which flight?", "which hotel?"), questions.stream().map(RunInfo.Question::payload).toList());
      Tests.equal(null, questions.get(0).until());
      Tests.equal(Duration.ofHours(1), Duration.between(questions.get(1).asked(), questions.get(1).until()));
      agent.answer(ID, "hotel", "the small one");
      agent.answer(ID, "flight", "the early one");
      Tests.equal("the early one, the small one", new String(agent.result(ID), UTF_8));
    });
  }

  static void refusesAQuestionInsideAnEffect() throws Exception {
    Handler handler = run -> run.effect("mail", key -> run.ask("approval", "send it?", null).orElseThrow());
    with(handler, agent ->
        Tests.equal(true, Tests.thrown(RunFailedException.class, () -> agent.result(ID)).getMessage().contains("inside an effect")));
  }

  static void refusesBadInputByName() throws Exception {
    Handler handler = run -> {
      throw new StackOverflowError("too deep");
    };
    with(handler, agent -> {
      for (String id : List.of("", "..", "\uD800", "a\nb")) {
        Tests.equal("invalid", Tests.thrown(AgentdrainException.class, () -> agent.submit(id, "work", new byte[8 << 20])).code());
      }
      Tests.equal("too_large", Tests.thrown(AgentdrainException.class, () -> agent.submit("big", "work", new byte[33 << 20])).code());
      Tests.equal(true, Tests.thrown(RunFailedException.class, () -> agent.result(ID)).getMessage().endsWith("too deep"));
    });
  }

  private static void with(Handler handler, Scenario scenario) throws Exception {
    try (Local local = new Local(UUID.randomUUID() + ".db")) {
      Agent agent = new Agent(local.output.readLine());
      agent.logTo((message, cause) -> System.out.println("     " + message + ": " + cause));
      agent.handle("work", handler);
      agent.attach();
      agent.attached().get();
      agent.start(ID, "work", "");
      scenario.play(agent);
      agent.shutdown();
    }
  }
}
