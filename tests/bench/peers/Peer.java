// What the peers on the JVM share: the sizes and the work of the workloads, and how they are timed.

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;

abstract class Peer {
  static final long ELEMENTS = 1_000_000;
  static final long INNER = 16;
  static final int LINES = 262_144, LINE_BYTES = 60, CHUNK_BYTES = 65_536;
  static final int STREAMS = 2_000, IDLE_STREAMS = 10_000, TASKS = 10_000;
  static final int ROUNDS_PER_MICROSECOND = 700; // at 1.43 ns a round
  static final int UNTIMED = 20_000, TIMED = 3_000; // elements of `latency`

  static String peer;
  static long warmUpDefault;
  static String workload;
  static int size;

  static void begin(String name, long warmUpMillis, String[] args) {
    if (args.length < 1) {
      System.err.println("give a WORKLOAD, and perhaps a SIZE");
      System.exit(2);
    }
    peer = name;
    warmUpDefault = warmUpMillis;
    workload = args[0];
    size = args.length > 1 ? Integer.parseInt(args[1]) : 0;
  }

  static long mix(long x) {
    long y = x * 0x9E3779B97F4A7C15L;
    return y ^ (y >>> 29);
  }

  static long work(long x, int rounds) {
    for (int i = 0; i < rounds; i++) x = mix(x);
    return x;
  }

  static List<byte[]> chunksOfLines() {
    List<byte[]> chunks = new ArrayList<>();
    for (int offset = 0; offset < LINES * LINE_BYTES; offset += CHUNK_BYTES) {
      byte[] chunk = new byte[CHUNK_BYTES];
      for (int i = 0; i < CHUNK_BYTES; i++) {
        chunk[i] = (byte) ((offset + i) % LINE_BYTES == LINE_BYTES - 1 ? '\n' : 'a');
      }
      chunks.add(chunk);
    }
    return chunks;
  }

  static void time(long count, String unit, Callable<Long> pass) throws Exception {
    time(count, unit, Long.getLong("warmup.ms", warmUpDefault), pass);
  }

  // Warms up, then reports the median of at least three passes that fill at least a second.
  static void time(long count, String unit, long warmUpMillis, Callable<Long> pass) throws Exception {
    long warmUntil = System.nanoTime() + warmUpMillis * 1_000_000;
    long checksum = pass.call();
    while (System.nanoTime() < warmUntil) pass.call();
    List<Long> passes = new ArrayList<>();
    long until = System.nanoTime() + 1_000_000_000;
    while (passes.size() < 3 || System.nanoTime() < until) {
      long start = System.nanoTime();
      long result = pass.call();
      passes.add(System.nanoTime() - start);
      if (result != checksum) throw new IllegalStateException("the checksum changed between passes");
    }
    passes.sort(null);
    report((double) passes.get(passes.size() / 2) / count, unit, checksum);
  }

  // The value is the median; the 99th percentile and the CPU use go in the note.
  static void reportLatency(long[] delays, Runnable send, Callable<Integer> finish) throws Exception {
    pace(UNTIMED, 50_000, send);
    Thread.sleep(500);
    long cpuStart = processCpu(), start = System.nanoTime();
    pace(TIMED, 1_000_000, send);
    double cpu = 100.0 * (processCpu() - cpuStart) / (System.nanoTime() - start);
    int seen = finish.call();
    Arrays.sort(delays, UNTIMED, delays.length);
    String note = String.format(Locale.ROOT, "p99 %d ns, %.1f%% of a core",
        delays[UNTIMED + TIMED * 99 / 100], cpu);
    report(delays[UNTIMED + TIMED / 2], "ns_p50", seen - UNTIMED, note);
  }

  static void pace(int count, long periodNanos, Runnable action) {
    long due = System.nanoTime();
    for (int i = 0; i < count; i++) {
      due += periodNanos;
      for (long left; (left = due - System.nanoTime()) > 0; ) LockSupport.parkNanos(left);
      action.run();
    }
  }

  static long liveHeap() throws InterruptedException {
    for (int i = 0; i < 3; i++) {
      System.gc();
      Thread.sleep(50);
    }
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  static long processCpu() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }

  static void report(double value, String unit, long checksum) {
    report(value, unit, checksum, "");
  }

  static void report(double value, String unit, long checksum, String note) {
    System.out.printf(Locale.ROOT, "%s %s %.2f %s %d %s%n", peer, workload, value, unit, checksum, note);
  }
}
