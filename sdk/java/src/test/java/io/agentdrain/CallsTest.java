package io.agentdrain;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** The test plays the sidecar, so that it can hold replies back. */
final class CallsTest {
  static void dropsOnlyTheReplyOfAnInterruptedCaller() throws Exception {
    try (ServerSocket listener = listen()) {
      Agent agent = new Agent("127.0.0.1:" + listener.getLocalPort());
      CompletableFuture<Thread> caller = new CompletableFuture<>();
      Future<RunInfo> interrupted = Tests.inBackground(() -> {
        caller.complete(Thread.currentThread());
        return agent.cancel("first");
      });
      try (Socket socket = listener.accept()) {
        BufferedReader frames = answer(socket, 101);
        Tests.equal("1 /v1/runs/first/cancel 0", frames.readLine());
        Future<RunInfo> other = Tests.inBackground(() -> agent.cancel("second"));
        Tests.equal("2 /v1/runs/second/cancel 0", frames.readLine());
        caller.get().interrupt();
        Tests.equal(InterruptedException.class, Tests.thrown(ExecutionException.class, interrupted::get).getCause().getClass());

        write(socket, "1 200 - 2\n{}" + "2 404 - 20\n{\"code\":\"not_found\"}");
        Tests.equal("not_found", refusal(other).code());
        agent.shutdown();
        Tests.equal(null, frames.readLine());
      }
    }
  }

  static void namesAServerThatIsNoSidecar() throws Exception {
    try (ServerSocket listener = listen()) {
      Future<RunInfo> call = Tests.inBackground(() -> new Agent("127.0.0.1:" + listener.getLocalPort()).cancel("r"));
      try (Socket socket = listener.accept()) {
        answer(socket, 200);
        Tests.equal(true, refusal(call).getMessage().endsWith("answered with the status 200"));
      }
    }
  }

  private static ServerSocket listen() throws IOException {
    return new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
  }

  private static BufferedReader answer(Socket socket, int status) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII));
    Tests.equal("POST /v1/calls HTTP/1.1", in.lines().takeWhile(line -> !line.isEmpty()).toList().get(0));
    write(socket, "HTTP/1.1 " + status + " Status\r\n\r\n");
    return in;
  }

  private static void write(Socket socket, String text) throws IOException {
    socket.getOutputStream().write(text.getBytes(US_ASCII));
  }

  private static AgentdrainException refusal(Future<RunInfo> call) {
    return (AgentdrainException) Tests.thrown(ExecutionException.class, call::get).getCause();
  }
}
