package io.agentdrain;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.URI;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;

/**
 * The call stream: one connection that carries the small calls of every run. When it ends, so does every call on it.
 * Only its own two threads use the socket, which the interrupt of a virtual thread would close.
 */
final class Calls {
  /** Of a target and its body together. */
  static final int MAX_CALL = 32 << 10;

  private final Socket socket = new Socket(Proxy.NO_PROXY);
  private final ByteArrayOutputStream unsent = new ByteArrayOutputStream();
  private final Map<Long, CompletableFuture<Reply>> waiting = new ConcurrentHashMap<>();
  private long tag;
  private volatile Exception failure;

  Calls(URI base) {
    inBackground(() -> listen(base));
  }

  /** The frame is queued whole, so an interrupt only drops the reply. */
  Reply call(String target, byte[] body) throws IOException, InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    try {
      return queue(target, body).get();
    } catch (ExecutionException ended) {
      if (failure instanceof AgentdrainException refusal) {
        throw refusal;
      }
      throw new IOException(failure);
    }
  }

  boolean isClosed() {
    return failure != null;
  }

  synchronized void close(Exception cause) {
    if (failure == null) {
      failure = cause;
      try {
        socket.close();
      } catch (IOException unclosed) {
        cause.addSuppressed(unclosed);
      }
      waiting.values().forEach(reply -> reply.completeExceptionally(cause));
      notifyAll();
    }
  }

  private synchronized CompletableFuture<Reply> queue(String target, byte[] body) {
    if (failure != null) {
      return CompletableFuture.failedFuture(failure);
    }
    CompletableFuture<Reply> reply = new CompletableFuture<>();
    waiting.put(++tag, reply);
    unsent.writeBytes((tag + " " + target + " " + body.length + "\n").getBytes(US_ASCII));
    unsent.writeBytes(body);
    notifyAll();
    return reply;
  }

  private Void listen(URI base) throws IOException {
    socket.setTcpNoDelay(true);
    socket.connect(new InetSocketAddress(base.getHost(), base.getPort()));
    socket.getOutputStream().write(("POST /v1/calls HTTP/1.1\r\nHost: " + base.getRawAuthority()
        + "\r\nAgentdrain-Protocol: 1\r\nConnection: Upgrade\r\nUpgrade: agentdrain-calls\r\n\r\n").getBytes(US_ASCII));
    DataInputStream in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
    int status = Integer.parseInt(line(in).split(" ")[1]);
    if (status != 101) {
      throw AgentdrainException.notASidecar(base, status);
    }
    while (!line(in).isBlank()) {
      // No header matters.
    }
    inBackground(this::send);
    while (true) {
      String[] head = line(in).split(" ");
      byte[] body = new byte[Integer.parseInt(head[3])];
      in.readFully(body);
      Reply reply = new Reply(Integer.parseInt(head[1]), head[2], body);
      Optional.ofNullable(waiting.remove(Long.valueOf(head[0]))).ifPresent(caller -> caller.complete(reply));
    }
  }

  /** What is queued during one write leaves in the next. */
  private Void send() throws IOException, InterruptedException {
    while (!isClosed()) {
      socket.getOutputStream().write(takeUnsent());
    }
    return null;
  }

  private synchronized byte[] takeUnsent() throws InterruptedException {
    while (unsent.size() == 0 && failure == null) {
      wait();
    }
    byte[] frames = unsent.toByteArray();
    unsent.reset();
    return frames;
  }

  private void inBackground(Scope.Work<Void, IOException> loop) {
    Closer.daemon(() -> {
      try {
        loop.call();
      } catch (IOException | InterruptedException | RuntimeException broken) {
        close(broken);
      }
    }).start();
  }

  private static String line(DataInputStream in) throws IOException {
    StringBuilder line = new StringBuilder();
    for (int next = in.readUnsignedByte(); next != '\n'; next = in.readUnsignedByte()) {
      line.append((char) next);
    }
    return line.toString();
  }
}
