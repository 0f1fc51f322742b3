package io.agentdrain;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

final class ManualTest {
  static void theManualsAgentResumesAfterSigterm() throws Exception {
    List<String> lines = new ArrayList<>();
    live(lines, "step 1");
    Tests.equal(false, lines.contains("done"));
    live(lines, "done");
    Tests.equal("step 1,step 2,step 3,step 4,step 5,step 6,step 7,step 8,step 9,step 10,done", String.join(",", lines));
  }

  private static void live(List<String> lines, String until) throws IOException {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    try (Local local = new Local("manual.db", "--", java, "-cp", System.getProperty("java.class.path"), "Counter")) {
      for (String line = local.output.readLine(); line != null; line = local.output.readLine()) {
        lines.add(line);
        if (line.equals(until)) {
          local.terminate();
        }
      }
    }
  }
}
