package io.agentdrain;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Reads and writes the protocol's few JSON messages. Whole numbers are read as Long. */
final class Json {
  private static final int MAX_DEPTH = 64;
  private static final Pattern NUMBER = Pattern.compile("-?(?:0|[1-9]\\d*)(\\.\\d+)?([eE][+-]?\\d+)?");

  /** An object whose absent fields read as empty, since the sidecar leaves those out. */
  record Fields(Map<?, ?> values) {
    String text(String name) {
      return values.get(name) instanceof String text ? text : "";
    }

    long number(String name) {
      return values.get(name) instanceof Long number ? number : 0;
    }

    boolean flag(String name) {
      return Boolean.TRUE.equals(values.get(name));
    }

    List<Fields> objects(String name) {
      return list(name).stream().map(Fields::of).toList();
    }

    List<?> list(String name) {
      return values.get(name) instanceof List<?> list ? list : List.of();
    }

    Instant time(String name) {
      return text(name).isEmpty() ? null : Instant.parse(text(name));
    }

    static Fields of(Object value) {
      return new Fields(value instanceof Map<?, ?> map ? map : Map.of());
    }
  }

  private final String text;
  private int at;

  private Json(String text) {
    this.text = text;
  }

  static Fields fields(byte[] json) {
    return Fields.of(read(new String(json, UTF_8)));
  }

  static Object read(String text) {
    Json json = new Json(text);
    Object value = json.value(0);
    json.skipSpace();
    json.require(json.at == text.length());
    return value;
  }

  static String write(Object value) {
    if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream()
          .map(field -> write(field.getKey()) + ":" + write(field.getValue()))
          .collect(Collectors.joining(",", "{", "}"));
    }
    if (value instanceof List<?> list) {
      return list.stream().map(Json::write).collect(Collectors.joining(",", "[", "]"));
    }
    if (value instanceof String string) {
      StringBuilder quoted = new StringBuilder("\"");
      for (char c : string.toCharArray()) {
        quoted.append(c < ' ' || c == '"' || c == '\\' ? "\\u%04x".formatted((int) c) : c);
      }
      return quoted.append('"').toString();
    }
    return String.valueOf(value);
  }

  private Object value(int depth) {
    require(depth < MAX_DEPTH);
    if (take("{")) {
      Map<String, Object> object = new LinkedHashMap<>();
      items("}", () -> {
        require(take("\""));
        String name = string();
        require(take(":"));
        object.put(name, value(depth + 1));
      });
      return object;
    }
    if (take("[")) {
      List<Object> array = new ArrayList<>();
      items("]", () -> array.add(value(depth + 1)));
      return array;
    }
    if (take("\"")) {
      return string();
    }
    if (take("true")) {
      return true;
    }
    if (take("false")) {
      return false;
    }
    return take("null") ? null : number();
  }

  private void items(String end, Runnable item) {
    if (!take(end)) {
      do {
        item.run();
      } while (take(","));
      require(take(end));
    }
  }

  private Object number() {
    Matcher number = NUMBER.matcher(text).region(at, text.length());
    require(number.lookingAt());
    at = number.end();
    try {
      return Long.valueOf(number.group());
    } catch (NumberFormatException notWhole) {
      return Double.valueOf(number.group());
    }
  }

  private String string() {
    StringBuilder string = new StringBuilder();
    for (char c = next(); c != '"'; c = next()) {
      require(c >= ' ');
      string.append(c == '\\' ? escaped(next()) : c);
    }
    return string.toString();
  }

  private char escaped(char letter) {
    if (letter == 'u') {
      return (char) HexFormat.fromHexDigits(new String(new char[] {next(), next(), next(), next()}));
    }
    int index = "\"\\/bfnrt".indexOf(letter);
    require(index >= 0);
    return "\"\\/\b\f\n\r\t".charAt(index);
  }

  private char next() {
    require(at < text.length());
    return text.charAt(at++);
  }

  private boolean take(String token) {
    skipSpace();
    boolean found = text.startsWith(token, at);
    at += found ? token.length() : 0;
    return found;
  }

  private void skipSpace() {
    while (at < text.length() && " \t\r\n".indexOf(text.charAt(at)) >= 0) {
      at++;
    }
  }

  private void require(boolean valid) {
    if (!valid) {
      throw new IllegalArgumentException("invalid JSON at offset " + at);
    }
  }
}
