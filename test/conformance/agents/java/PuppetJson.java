package io.agentdrain;

import java.util.Map;

/** Lends the SDK's JSON to the puppet, which is outside the package so that it uses only the public API. */
public final class PuppetJson {
  private PuppetJson() {}

  public static Map<?, ?> read(String line) {
    return (Map<?, ?>) Json.read(line);
  }

  public static String write(Object value) {
    return Json.write(value);
  }
}
