package io.agentdrain;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The real sidecar and ledger, in local mode. */
final class Local implements AutoCloseable {
  private final Process process;
  final BufferedReader output;

  Local(String database, String... arguments) throws IOException {
    List<String> command = new ArrayList<>(List.of(
        System.getenv("AGENTDRAIN_LOCAL"), "--db", database, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"));
    command.addAll(List.of(arguments));
    process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    output = process.inputReader();
  }

  /** Unlike Process.destroy, it leaves the output open. */
  void terminate() {
    process.toHandle().destroy();
  }

  @Override
  public void close() {
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly().onExit().join();
  }
}
