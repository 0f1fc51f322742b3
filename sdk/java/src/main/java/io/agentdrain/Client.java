package io.agentdrain;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.concurrent.TimeUnit;

/** Speaks the loopback protocol. Every request in it may be repeated. */
final class Client {
  static final byte[] EMPTY = {};
  /** The pause before a write that was told to wait is made again. */
  static final long POLL_MILLIS = 50;
  static final long MAX_BACKOFF_MILLIS = 250;
  private static final int MAX_BODY = 32 << 20;
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final URI base;
  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).proxy(HttpClient.Builder.NO_PROXY).build();
  private Calls calls;

  Client(String address) {
    base = URI.create("http://" + address);
    if (base.getHost() == null || base.getPort() < 0) {
      throw new IllegalArgumentException("the sidecar's address must be HOST:PORT, not " + Json.write(address));
    }
  }

  /** Ends the call stream. A later call opens another. */
  synchronized void close() {
    if (calls != null) {
      calls.close(new IOException("this agent has shut down"));
    }
  }

  /** Makes a request until it is answered. A null body makes it a GET. */
  Reply persist(Route route, byte[] body) throws InterruptedException {
    return retry(() -> once(route, body));
  }

  /** Is for a caller who has a caller of its own, and so gives up after a while. */
  Reply tryAWhile(Route route, byte[] body) throws InterruptedException {
    return retry(PATIENCE_NANOS, () -> once(route, body));
  }

  byte[] read(Route route) throws InterruptedException {
    return persist(route, null).body();
  }

  /** Makes one request for a stream. */
  Body open(Route route, byte[] body, String accept) throws IOException, InterruptedException {
    Body stream = new Body();
    try {
      succeeded(send(request(route, body).header("Accept", accept), head -> head.statusCode() < 300
          ? new Streaming(stream)
          : HttpResponse.BodySubscribers.ofByteArray()));
      return stream;
    } catch (IOException | InterruptedException failure) {
      stream.close();
      throw failure;
    }
  }

  static <T> T retry(Scope.Work<T, IOException> attempt) throws InterruptedException {
    return retry(Long.MAX_VALUE, attempt);
  }

  private static <T> T retry(long patienceNanos, Scope.Work<T, IOException> attempt) throws InterruptedException {
    long began = System.nanoTime();
    for (long backoff = 10; ; backoff = Math.min(2 * backoff, MAX_BACKOFF_MILLIS)) {
      AgentdrainException failure;
      try {
        return attempt.call();
      } catch (IOException broken) {
        failure = AgentdrainException.unreachable(broken);
      } catch (AgentdrainException refusal) {
        failure = refusal;
      }
      if (!failure.code().equals("unavailable") || System.nanoTime() - began > patienceNanos) {
        throw failure;
      }
      Thread.sleep(backoff);
    }
  }

  private Reply once(Route route, byte[] body) throws IOException, InterruptedException {
    boolean framed = body != null && route.isOfARun() && body.length <= Calls.MAX_CALL - route.target().length();
    return succeeded(framed
        ? calls().call(route.target(), body)
        : send(request(route, body), HttpResponse.BodyHandlers.ofByteArray()));
  }

  private synchronized Calls calls() {
    if (calls == null || calls.isClosed()) {
      calls = new Calls(base);
    }
    return calls;
  }

  private HttpRequest.Builder request(Route route, byte[] body) {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(base + route.target())).header("Agentdrain-Protocol", "1");
    if (body == null) {
      return request;
    }
    // The sidecar would hang up in mid-body, which this client cannot tell from an outage.
    requireAtMost(MAX_BODY, body, "a body");
    return request.POST(HttpRequest.BodyPublishers.ofByteArray(body));
  }

  static void requireAtMost(int limit, byte[] data, String what) {
    if (data.length > limit) {
      throw new AgentdrainException("too_large", 413, what + " may have " + limit + " bytes, not " + data.length);
    }
  }

  private Reply send(HttpRequest.Builder request, HttpResponse.BodyHandler<byte[]> handler)
      throws IOException, InterruptedException {
    HttpResponse<byte[]> response = http.send(request.build(), handler);
    return new Reply(response.statusCode(), response.headers().firstValue("Idempotency-Key").orElse("-"), response.body());
  }

  private Reply succeeded(Reply reply) {
    int status = reply.status();
    if (status < 300) {
      return reply;
    }
    Json.Fields error;
    try {
      error = Json.fields(reply.body());
    } catch (IllegalArgumentException notJson) {
      throw AgentdrainException.notASidecar(base, status);
    }
    if (error.flag("expired")) {
      throw new AgentdrainException("expired", 410, error.text("message"));
    }
    throw new AgentdrainException(error.text("code"), status, error.text("message"));
  }

  /** Lets a request return at its headers, while the bytes go on to a Body. */
  private record Streaming(Body stream) implements HttpResponse.BodySubscriber<byte[]> {
    @Override
    public CompletionStage<byte[]> getBody() {
      return CompletableFuture.completedFuture(EMPTY);
    }

    @Override
    public void onSubscribe(Flow.Subscription source) {
      stream.onSubscribe(source);
    }

    @Override
    public void onNext(List<ByteBuffer> buffers) {
      stream.onNext(buffers);
    }

    @Override
    public void onError(Throwable broken) {
      stream.onError(broken);
    }

    @Override
    public void onComplete() {
      stream.onComplete();
    }
  }
}
