package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.reflect.Array;
import java.lang.reflect.InaccessibleObjectException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.IntStream;

/** Hashes an effect's arguments, in a way that gives the same hash in every process. */
final class Fingerprint {
  private static final int MAX_DEPTH = 200;
  // Most classes' toString shows an address, or only a part of the value. These show all of it.
  private static final Set<Class<?>> WRITTEN_AS_THEY_ARE =
      Set.of(Boolean.class, Byte.class, Short.class, Integer.class, Long.class, BigInteger.class, BigDecimal.class);
  private static final Set<Class<?>> WRITTEN_AS_TEXT = Set.of(String.class, Character.class, UUID.class, Instant.class, LocalDate.class);

  private Fingerprint() {}

  static String of(Object arguments) {
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes(arguments)));
    } catch (NoSuchAlgorithmException impossible) {
      throw new IllegalStateException("every Java platform has SHA-256", impossible);
    }
  }

  private static byte[] bytes(Object arguments) {
    if (arguments instanceof byte[] bytes) {
      return bytes;
    }
    String text = arguments instanceof String string ? string : Json.write(plain(arguments, 0));
    // Encoding would turn it into a question mark, and so make two values one.
    if (!UTF_8.newEncoder().canEncode(text)) {
      throw refusal("half of a surrogate pair");
    }
    return text.getBytes(UTF_8);
  }

  /** Turns a value into the maps, lists and scalars that Json writes, each in a fixed order. */
  private static Object plain(Object value, int depth) {
    if (depth > MAX_DEPTH) {
      throw refusal("a cycle, or more than " + MAX_DEPTH + " levels");
    }
    if (value instanceof Record record) {
      return sorted(components(record), depth);
    }
    if (value instanceof Map<?, ?> map) {
      return sorted(map, depth);
    }
    if (value instanceof List<?> list) {
      return list.stream().map(item -> plain(item, depth + 1)).toList();
    }
    if (value instanceof Set<?> set) {
      return set.stream().map(item -> plain(item, depth + 1)).sorted(Comparator.comparing(Json::write)).toList();
    }
    if (value != null && value.getClass().isArray()) {
      return IntStream.range(0, Array.getLength(value)).mapToObj(i -> plain(Array.get(value, i), depth + 1)).toList();
    }
    return scalar(value);
  }

  private static Object scalar(Object value) {
    if (value == null || WRITTEN_AS_THEY_ARE.contains(value.getClass())) {
      return value;
    }
    if (WRITTEN_AS_TEXT.contains(value.getClass())) {
      return value.toString();
    }
    if (value instanceof Enum<?> constant) {
      return constant.name();
    }
    if (value instanceof Double || value instanceof Float) {
      double number = ((Number) value).doubleValue();
      if (!Double.isFinite(number)) {
        throw refusal("the number " + number);
      }
      // The exact value is used because Double.toString gives other digits from Java 19 on.
      return new BigDecimal(number);
    }
    throw refusal("a " + value.getClass().getName());
  }

  private static Map<String, Object> sorted(Map<?, ?> map, int depth) {
    Map<String, Object> sorted = new TreeMap<>();
    map.forEach((key, value) -> {
      if (!(key instanceof String name)) {
        throw refusal("a map with a key that is not a String");
      }
      sorted.put(name, plain(value, depth + 1));
    });
    return sorted;
  }

  private static Map<String, Object> components(Record record) {
    Map<String, Object> components = new HashMap<>();
    for (RecordComponent component : record.getClass().getRecordComponents()) {
      try {
        Method accessor = component.getAccessor();
        accessor.setAccessible(true);
        components.put(component.getName(), accessor.invoke(record));
      } catch (ReflectiveOperationException | InaccessibleObjectException unreadable) {
        throw new IllegalArgumentException("a fingerprint cannot read " + record.getClass().getName() + ": " + unreadable, unreadable);
      }
    }
    return components;
  }

  private static IllegalArgumentException refusal(String what) {
    return new IllegalArgumentException("a fingerprint cannot hold " + what + ": pass a String, a byte[], or records, maps and lists of plain values");
  }
}
