package io.agentdrain;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Flow;
import java.util.concurrent.LinkedBlockingQueue;

/** A streamed response. It stands in for the JDK's InputStream, which ignores interrupts before Java 20. */
final class Body implements Flow.Subscriber<List<ByteBuffer>>, AutoCloseable {
  private final BlockingQueue<Optional<List<ByteBuffer>>> arrived = new LinkedBlockingQueue<>();
  private final CompletableFuture<Flow.Subscription> subscription = new CompletableFuture<>();
  private final Deque<ByteBuffer> unread = new ArrayDeque<>();

  /** Returns the next bytes. However the stream ends, that is an EOFException. */
  ByteBuffer buffer() throws EOFException, InterruptedException {
    while (unread.isEmpty() || !unread.peek().hasRemaining()) {
      if (unread.poll() == null) {
        subscription.thenAccept(source -> source.request(1));
        unread.addAll(arrived.take().orElseThrow(() -> new EOFException("the stream ended")));
      }
    }
    return unread.peek();
  }

  byte[] line() throws EOFException, InterruptedException {
    ByteArrayOutputStream line = new ByteArrayOutputStream();
    for (byte next = buffer().get(); next != '\n'; next = buffer().get()) {
      line.write(next);
    }
    return line.toByteArray();
  }

  byte[] exactly(int length) throws EOFException, InterruptedException {
    byte[] data = new byte[length];
    for (int filled = 0; filled < length; ) {
      ByteBuffer next = buffer();
      int count = Math.min(next.remaining(), length - filled);
      next.get(data, filled, count);
      filled += count;
    }
    return data;
  }

  /** Returns null at the end. */
  byte[] some() throws InterruptedException {
    try {
      return exactly(buffer().remaining());
    } catch (EOFException ended) {
      return null;
    }
  }

  @Override
  public void onSubscribe(Flow.Subscription source) {
    subscription.complete(source);
  }

  @Override
  public void onNext(List<ByteBuffer> buffers) {
    arrived.add(Optional.of(buffers));
  }

  @Override
  public void onError(Throwable broken) {
    onComplete();
  }

  @Override
  public void onComplete() {
    arrived.add(Optional.empty());
  }

  @Override
  public void close() {
    subscription.thenAccept(Flow.Subscription::cancel);
  }
}
