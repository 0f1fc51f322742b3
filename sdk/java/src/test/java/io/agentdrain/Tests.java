package io.agentdrain;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs each static method of the test classes that is not private. */
final class Tests {
  public static void main(String[] args) {
    int failures = 0;
    for (Class<?> suite : List.of(
        JsonTest.class, FingerprintTest.class, ShutdownTest.class, AgentTest.class, CallsTest.class, ManualTest.class)) {
      for (Method test : suite.getDeclaredMethods()) {
        if (!Modifier.isPrivate(test.getModifiers())) {
          failures += passes(test) ? 0 : 1;
        }
      }
    }
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    System.exit(failures == 0 ? 0 : 1);
  }

  private static boolean passes(Method test) {
    try {
      inBackground(() -> test.invoke(null)).get(60, TimeUnit.SECONDS);
      System.out.println("ok   " + test.getName());
      return true;
    } catch (ExecutionException | TimeoutException | InterruptedException failure) {
      System.out.println("FAIL " + test.getName());
      failure.printStackTrace();
      return false;
    }
  }

  static <T> Future<T> inBackground(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Closer.daemon(task).start();
    return task;
  }

  static void equal(Object want, Object got) {
    if (!Objects.deepEquals(want, got)) {
      throw new AssertionError("want " + want + ", got " + got);
    }
  }

  static <E extends Throwable> E thrown(Class<E> type, Callable<?> call) {
    try {
      call.call();
    } catch (Exception failure) {
      if (type.isInstance(failure)) {
        return type.cast(failure);
      }
      throw new AssertionError("want " + type, failure);
    }
    throw new AssertionError("nothing was thrown");
  }
}
