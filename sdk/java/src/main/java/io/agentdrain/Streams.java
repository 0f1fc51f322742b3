package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;

/** Follows runs' streams until the agent shuts down. */
record Streams(Client client, Scope life) {
  <E extends Exception> void follow(String id, String cursor, Agent.Follower<E> follower) throws E, InterruptedException {
    life.<Void, E>call(() -> {
      String after = cursor;
      while (true) {
        try (Body stream = open(id, after, "*/*")) {
          for (Event event = next(stream); event != null; event = next(stream)) {
            life.check();
            after = event.cursor();
            follower.accept(event);
            if (event.kind() == Event.Kind.END) {
              return null;
            }
          }
        }
        Thread.sleep(Client.MAX_BACKOFF_MILLIS);
      }
    });
  }

  void writeEvents(String id, String cursor, Agent.Response response) throws IOException, InterruptedException {
    Body opened;
    try {
      // A browser never reconnects after an error status, so an outage is waited out.
      opened = life.call(() -> open(id, cursor, "text/event-stream"));
    } catch (AgentdrainException refusal) {
      if (!life.hasEnded()) {
        throw refusal;
      }
      response.begin().flush();
      return;
    }
    try (Body stream = opened) {
      OutputStream out = response.begin();
      out.flush();
      life.<Void, IOException>call(() -> {
        for (byte[] data = stream.some(); data != null; data = stream.some()) {
          out.write(data);
          out.flush();
        }
        return null;
      });
    } catch (AgentdrainException | IOException cut) {
      if (!life.hasEnded()) {
        throw cut;
      }
    }
  }

  private Body open(String id, String cursor, String accept) throws InterruptedException {
    return Client.retry(() -> client.open(Route.run(id, "events").with("after", cursor), null, accept));
  }

  /** Returns null if the connection has ended. */
  private static Event next(Body stream) throws InterruptedException {
    try {
      while (true) {
        String[] header = new String(stream.line(), UTF_8).split(" ");
        byte[] data = stream.exactly(Integer.parseInt(header[2]));
        for (Event.Kind kind : Event.Kind.values()) {
          if (kind.name().equalsIgnoreCase(header[0])) {
            return new Event(kind, header[1], data);
          }
        }
      }
    } catch (EOFException ended) {
      return null;
    }
  }
}
