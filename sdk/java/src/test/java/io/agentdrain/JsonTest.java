package io.agentdrain;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

final class JsonTest {
  static void readsWhatItWrites() {
    Random random = new Random(1);
    for (int i = 0; i < 2000; i++) {
      Object value = value(random, 3);
      Tests.equal(value, Json.read(Json.write(value)));
    }
  }

  static void readsEscapesSpaceAndLargeEpochs() {
    Tests.equal(
        Map.of("a", List.of("<\n\t\"\\/\uD83D\uDE00", 9007199254740993L, -150.0)),
        Json.read(" {\"a\" : [\"\\u003c\\n\\t\\\"\\\\\\/\\ud83d\\ude00\", 9007199254740993,-1.5e2]}\r\n"));
  }

  static void refusesWhatIsNotJson() {
    for (String bad : List.of("", "{", "[1,]", "{\"a\"}", "01", "1 2", "\"\\x\"", "\"\\u+123\"", "\"\n\"", "[".repeat(100_000))) {
      Tests.thrown(IllegalArgumentException.class, () -> Json.read(bad));
    }
  }

  static void readsOrRefusesDamagedInput() {
    Random random = new Random(2);
    String syntax = "{}[]\",:\\u0-e. ";
    for (int i = 0; i < 5000; i++) {
      char[] text = Json.write(List.of(Arrays.asList(value(random, 3)))).toCharArray();
      Tests.thrown(IllegalArgumentException.class, () -> Json.read(new String(text, 0, random.nextInt(text.length))));
      text[random.nextInt(text.length)] = syntax.charAt(random.nextInt(syntax.length()));
      try {
        Json.read(new String(text));
      } catch (IllegalArgumentException refused) {
        // Any other exception fails the test.
      }
    }
  }

  private static Object value(Random random, int depth) {
    return switch (random.nextInt(depth == 0 ? 5 : 7)) {
      case 0 -> null;
      case 1 -> random.nextBoolean();
      case 2 -> random.nextLong();
      case 3 -> random.nextGaussian() * 1e9;
      case 4 -> text(random);
      case 5 -> random.ints(random.nextInt(4)).mapToObj(i -> value(random, depth - 1)).toList();
      default -> {
        Map<String, Object> object = new HashMap<>();
        random.ints(random.nextInt(4)).forEach(i -> object.put(text(random), value(random, depth - 1)));
        yield object;
      }
    };
  }

  private static String text(Random random) {
    int[] points = random.ints(random.nextInt(8), 0, random.nextBoolean() ? 128 : 0x20000).toArray();
    return new String(points, 0, points.length);
  }
}
