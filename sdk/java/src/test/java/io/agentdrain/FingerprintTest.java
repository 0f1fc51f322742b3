package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

final class FingerprintTest {
  private record Mail(String to, int[] copies) {}

  static void hashesTextAndBytesAsTheyAre() {
    String sha256OfAbc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    Tests.equal(sha256OfAbc, Fingerprint.of("abc"));
    Tests.equal(sha256OfAbc, Fingerprint.of("abc".getBytes(UTF_8)));
  }

  static void ignoresTheOrderOfAMapOrASet() {
    String want = Fingerprint.of("{\"copies\":[2,1],\"to\":\"bob\"}");
    Map<String, Object> backwards = new TreeMap<>(Comparator.reverseOrder());
    backwards.putAll(Map.of("to", "bob", "copies", List.of(2L, 1.0)));
    Tests.equal(want, Fingerprint.of(backwards));
    Tests.equal(want, Fingerprint.of(new Mail("bob", new int[] {2, 1})));
    Tests.equal(Fingerprint.of(new LinkedHashSet<>(List.of("a", "b"))), Fingerprint.of(new LinkedHashSet<>(List.of("b", "a"))));
  }

  static void tellsOtherArgumentsApart() {
    List<Object> all = Arrays.asList(null, "", Map.of(), List.of(1, 2), List.of(2, 1), List.of("1", "2"), List.of("1,2"),
        0.1, Math.nextUp(0.1), (1L << 53) + 1, 1L << 53, Instant.EPOCH, Thread.State.NEW, new Mail(null, null));
    Tests.equal((long) all.size(), all.stream().map(Fingerprint::of).distinct().count());
  }

  static void refusesWhatHasNoStableForm() {
    List<Object> cycle = new ArrayList<>();
    cycle.add(cycle);
    Map.of("java.lang.Object", List.of(new Object()), "NaN", Double.NaN, "not a String", Map.of(1, 2), "cycle", cycle,
        "surrogate", List.of("\uD800")).forEach((cause, arguments) -> {
          String message = Tests.thrown(IllegalArgumentException.class, () -> EffectOptions.NONE.withFingerprint(arguments)).getMessage();
          Tests.equal(true, message.contains(cause));
        });
  }
}
