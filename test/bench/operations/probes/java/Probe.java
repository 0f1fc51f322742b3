import static java.nio.charset.StandardCharsets.UTF_8;

import io.agentdrain.Agent;
import io.agentdrain.Event;
import io.agentdrain.Run;
import io.agentdrain.RunInfo;
import io.agentdrain.Signal;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;

/** The Java SDK's probe. ../../README.md says what it does. */
final class Probe {
  private static final Agent AGENT = new Agent();
  private static final Semaphore FOLLOWED = new Semaphore(0);
  private static final Semaphore ASSEMBLED = new Semaphore(0);
  private static volatile String operation;
  private static volatile byte[] payload;
  private static volatile int steps;
  private static volatile long began;
  private static volatile long ended;

  public static void main(String[] args) throws Exception {
    AGENT.handle("work", Probe::work);
    AGENT.attach();
    AGENT.awaitSlots();
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      String[] fields = line.split(" ");
      operation = fields[1];
      payload = noise(Integer.parseInt(fields[2]));
      steps = Integer.parseInt(fields[4]);
      if (operation.equals("crowd")) {
        measureCrowd(fields[0], Integer.parseInt(fields[3]));
      } else {
        measure(fields[0]);
      }
      System.out.println((ended - began) / 1e6);
    }
    System.exit(0);
  }

  private static byte[] noise(int size) {
    byte[] noise = new byte[size];
    ThreadLocalRandom.current().nextBytes(noise);
    return noise;
  }

  private static byte[] work(Run run) throws Exception {
    if (operation.equals("signal") && run.signal().isEmpty()) {
      return run.park("parked", "wake", null);
    }
    switch (operation) {
      case "checkpoint" -> {
        began = System.nanoTime();
        run.checkpoint(payload);
        ended = System.nanoTime();
      }
      case "crowd" -> {
        ASSEMBLED.acquire();
        for (int step = 0; step < steps; step++) {
          run.checkpoint(noise(payload.length));
        }
        ended = System.nanoTime();
      }
      case "effect" -> {
        began = System.nanoTime();
        run.effect("call", key -> payload);
        ended = System.nanoTime();
      }
      case "emit" -> {
        for (byte[] event : List.of("hello".getBytes(UTF_8), payload)) {
          began = System.nanoTime();
          run.emit(event);
          FOLLOWED.acquire();
        }
      }
      case "submit", "signal" -> ended = System.nanoTime();
      default -> { }
    }
    return new byte[0];
  }

  private static void measureCrowd(String prefix, int runs) throws Exception {
    for (int i = 0; i < runs; i++) {
      AGENT.start(prefix + "-" + i, "work", "");
    }
    began = System.nanoTime();
    ASSEMBLED.release(runs);
    for (int i = 0; i < runs; i++) {
      AGENT.result(prefix + "-" + i);
    }
  }

  private static void measure(String id) throws Exception {
    began = System.nanoTime();
    switch (operation) {
      case "start" -> {
        AGENT.start(id, "work", payload);
        ended = System.nanoTime();
      }
      case "describe" -> {
        AGENT.start(id, "work", payload);
        AGENT.result(id);
        began = System.nanoTime();
        AGENT.describe(id);
        ended = System.nanoTime();
      }
      case "submit" -> AGENT.submit(id, "work", payload);
      case "signal" -> {
        RunInfo info = AGENT.start(id, "work", "");
        while (info.state() != RunInfo.State.PARKED) {
          info = AGENT.describe(id);
        }
        began = System.nanoTime();
        AGENT.signal(id, new Signal("wake", "", payload));
      }
      case "emit" -> {
        AGENT.start(id, "work", "");
        AGENT.follow(id, "", event -> {
          if (event.kind() == Event.Kind.DATA) {
            ended = System.nanoTime();
            FOLLOWED.release();
          }
        });
      }
      default -> AGENT.start(id, "work", "");
    }
    AGENT.result(id);
  }
}
