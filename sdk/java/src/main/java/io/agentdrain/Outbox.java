package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.HashMap;
import java.util.Map;

/** Sends the events of all the process's runs, one request at a time. What is emitted meanwhile travels together. */
final class Outbox {
  private static final int MAX_EVENT = 1 << 20;
  // A batch takes events until it is this large, and so stays under the protocol's limit.
  private static final int FULL_BATCH = 512 << 10;

  /** A run's part in the outbox, under its lock. */
  static final class Sender {
    private final Run run;
    private long count;
    private long lastBatch;
    private AgentdrainException refusal;
    private boolean reported;

    Sender(Run run) {
      this.run = run;
    }
  }

  private final Client client;
  private final ByteArrayOutputStream frames = new ByteArrayOutputStream();
  private Map<Run.Claim, Sender> senders = new HashMap<>();
  private long filling = 1;
  private long stored;

  Outbox(Client client) {
    this.client = client;
  }

  synchronized void add(Sender sender, byte[] data) throws InterruptedException {
    Client.requireAtMost(MAX_EVENT, data, "an event");
    while (frames.size() >= FULL_BATCH) {
      wait();
    }
    if (sender.refusal != null) {
      sender.reported = true;
      throw sender.refusal;
    }
    Run run = sender.run;
    String header = Route.escape(run.id()) + " " + run.epoch() + " " + ++sender.count + " " + data.length + "\n";
    frames.writeBytes(header.getBytes(UTF_8));
    frames.writeBytes(data);
    sender.lastBatch = filling;
    senders.put(run.claim, sender);
    notifyAll();
  }

  /** Waits until the run's events are on disk. A loss is reported once. */
  synchronized void flush(Sender sender) throws InterruptedException {
    for (long last = sender.lastBatch; stored < last; ) {
      wait();
    }
    if (sender.refusal != null && !sender.reported) {
      sender.reported = true;
      throw sender.refusal;
    }
  }

  /** Sends batches until it is interrupted. */
  Void send() throws InterruptedException {
    while (true) {
      byte[] batch;
      Map<Run.Claim, Sender> included;
      synchronized (this) {
        while (frames.size() == 0) {
          wait();
        }
        batch = frames.toByteArray();
        included = senders;
        frames.reset();
        senders = new HashMap<>();
        filling++;
        notifyAll();
      }
      deliver(batch, included);
      synchronized (this) {
        stored++;
        notifyAll();
      }
    }
  }

  private void deliver(byte[] batch, Map<Run.Claim, Sender> included) throws InterruptedException {
    try {
      for (Json.Fields refused : Json.fields(client.persist(new Route("/v1/events"), batch).body()).objects("refused")) {
        refuse(included.get(Run.Claim.of(refused)), new AgentdrainException(refused.text("code"), 409, refused.text("message")));
      }
    } catch (AgentdrainException refusal) {
      included.values().forEach(sender -> refuse(sender, refusal));
    }
  }

  private synchronized void refuse(Sender sender, AgentdrainException refusal) {
    if (refusal.code().equals("fenced")) {
      sender.run.stop(StoppedException.Reason.FENCED);
    } else if (sender.refusal == null) {
      sender.refusal = refusal;
    }
  }
}
