// RxJava 3 (Flowable, so with backpressure) as a benchmark peer.
//
//   java -Xmx2g -cp rxjava.jar:reactive-streams.jar RxJavaPeer WORKLOAD [SIZE]
//
// Prints one line: peer workload value unit checksum [note].
// Without SIZE, RxJava runs on its defaults.
// SIZE is the buffer of a boundary, or the number of elements in flight for `parallel*`.
// `materialize` and `idle_memory` stay on the calling thread unless SIZE is given; with it, the
// stream runs on a scheduler. RxJava has no remoting, so there is no `remote` workload.

import io.reactivex.rxjava3.core.Flowable;
import io.reactivex.rxjava3.core.Observable;
import io.reactivex.rxjava3.core.ObservableEmitter;
import io.reactivex.rxjava3.disposables.Disposable;
import io.reactivex.rxjava3.processors.PublishProcessor;
import io.reactivex.rxjava3.processors.UnicastProcessor;
import io.reactivex.rxjava3.schedulers.Schedulers;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;

public final class RxJavaPeer extends Peer {
  public static void main(String[] args) throws Exception {
    begin("rxjava", 1000, args);
    switch (workload) {
      case "fused" -> timeSum(
          range(0, ELEMENTS).map(x -> mix(x)).filter(x -> (x & 3) != 0).map(x -> x + 1));
      case "boundary1" -> timeSum(
          rangeOnWorker()
              .map(x -> mix(x)).compose(RxJavaPeer::boundary)
              .filter(x -> (x & 3) != 0).map(x -> x + 1));
      case "boundary3" -> timeSum(
          rangeOnWorker()
              .map(x -> mix(x)).compose(RxJavaPeer::boundary)
              .filter(x -> (x & 3) != 0).compose(RxJavaPeer::boundary)
              .map(x -> x + 1).compose(RxJavaPeer::boundary));
      case "concat" -> timeSum(range(0, ELEMENTS / INNER).concatMap(x -> range(0, INNER)));
      case "merge_inner" -> timeSum(range(0, ELEMENTS / INNER).flatMap(x -> range(0, INNER), 4));
      case "diamond" -> timeSum(range(0, ELEMENTS).publish(
          shared -> Flowable.zip(shared.map(x -> mix(x)), shared.map(x -> x + 1), (a, b) -> a ^ b)));
      case "merge4" -> timeSum(Flowable.merge(quarter(0), quarter(1), quarter(2), quarter(3)));
      case "subject1" -> subject(1, ELEMENTS);
      case "subject8" -> subject(8, ELEMENTS);
      case "subject1000" -> subject(1000, ELEMENTS / 50);
      case "lines" -> lines();
      case "materialize" -> materialize();
      case "idle_memory" -> idleMemory();
      case "guard1" -> guard(1);
      case "guard64" -> guard(64);
      case "latency" -> latency();
      case "parallel1us" -> parallel(100_000, ROUNDS_PER_MICROSECOND);
      case "parallel20us" -> parallel(10_000, 20 * ROUNDS_PER_MICROSECOND);
      default -> {
        System.err.println("RxJava has no workload " + workload);
        System.exit(2);
      }
    }
  }

  // ---- Workloads ----

  static Flowable<Long> range(long first, long count) {
    return Flowable.rangeLong(first, count);
  }

  static Flowable<Long> quarter(int index) {
    return range(index * (ELEMENTS / 4), ELEMENTS / 4);
  }

  static long sum(Flowable<Long> source) {
    return source.reduce(0L, (total, x) -> total + x).blockingGet();
  }

  // A lone observeOn passes demand upstream on its own thread, where a synchronous source then
  // runs too, so nothing would cross threads. subscribeOn gives the upstream a worker of its own.
  static Flowable<Long> rangeOnWorker() {
    return range(0, ELEMENTS).subscribeOn(Schedulers.computation());
  }

  static Flowable<Long> boundary(Flowable<Long> upstream) {
    return upstream.observeOn(Schedulers.computation(), false, bufferSize());
  }

  static int bufferSize() {
    return size > 0 ? size : Flowable.bufferSize();
  }

  // RxJava has no framing operator; this one copies each line into an array of its own.
  static final class LineSplitter {
    private byte[] rest = new byte[0];

    List<byte[]> split(byte[] chunk) {
      List<byte[]> lines = new ArrayList<>();
      int start = 0;
      for (int i = 0; i < chunk.length; i++) {
        if (chunk[i] != '\n') continue;
        lines.add(start == 0 ? afterRest(chunk, i) : Arrays.copyOfRange(chunk, start, i));
        start = i + 1;
      }
      rest = start == 0 ? afterRest(chunk, chunk.length)
                        : Arrays.copyOfRange(chunk, start, chunk.length);
      return lines;
    }

    private byte[] afterRest(byte[] chunk, int length) {
      byte[] joined = Arrays.copyOf(rest, rest.length + length);
      System.arraycopy(chunk, 0, joined, rest.length, length);
      return joined;
    }
  }

  // The checksum is the total length of the lines, without their delimiters.
  static void lines() throws Exception {
    List<byte[]> chunks = chunksOfLines();
    time(LINES, "ns/line", () -> Flowable.fromIterable(chunks)
        .concatMapIterable(new LineSplitter()::split)
        .reduce(0L, (total, line) -> total + line.length)
        .blockingGet());
  }

  // The subscribers run on the producer's thread, inside onNext, so nothing is buffered.
  static void subject(int subscribers, long count) throws Exception {
    time(count, "ns/element", () -> {
      PublishProcessor<Long> subject = PublishProcessor.create();
      long[] total = new long[1];
      for (int i = 0; i < subscribers; i++) {
        subject.collect(() -> new long[1], (sum, x) -> sum[0] += x).subscribe(sum -> total[0] += sum[0]);
      }
      for (long i = 0; i < count; i++) subject.onNext(i);
      subject.onComplete();
      return total[0];
    });
  }

  static void materialize() throws Exception {
    time(STREAMS, "ns/stream", () -> {
      long total = 0;
      for (long i = 0; i < STREAMS; i++) {
        Flowable<Long> stream = Flowable.just(i).map(x -> mix(x));
        total += sum(size > 0 ? stream.subscribeOn(Schedulers.computation()) : stream);
      }
      return total;
    });
  }

  static Disposable idleStream() {
    Flowable<Long> stream = Flowable.<Long>never().map(x -> mix(x));
    if (size > 0) stream = stream.observeOn(Schedulers.computation(), false, size);
    return stream.reduce(0L, (total, x) -> total + x).subscribe();
  }

  static void idleMemory() throws Exception {
    idleStream().dispose();
    List<Disposable> running = new ArrayList<>(IDLE_STREAMS);
    liveHeap();
    long before = liveHeap();
    for (int i = 0; i < IDLE_STREAMS; i++) running.add(idleStream());
    long after = liveHeap();
    Reference.reachabilityFence(running);
    report((double) (after - before) / IDLE_STREAMS, "bytes/stream", running.size());
  }

  // Runs one Observable at a time on one thread: by priority, then in order of arrival.
  static final class Guard {
    private record Entry(int priority, long arrival, Observable<Long> task, ObservableEmitter<Long> out)
        implements Comparable<Entry> {
      @Override public int compareTo(Entry other) {
        return priority != other.priority ? Integer.compare(priority, other.priority)
                                          : Long.compare(arrival, other.arrival);
      }
    }

    private final PriorityBlockingQueue<Entry> queue = new PriorityBlockingQueue<>();
    private final AtomicLong arrivals = new AtomicLong();

    Guard() {
      Thread worker = new Thread(this::serve);
      worker.setDaemon(true);
      worker.start();
    }

    Observable<Long> submit(int priority, Observable<Long> task) {
      return Observable.create(
          out -> queue.add(new Entry(priority, arrivals.getAndIncrement(), task, out)));
    }

    private void serve() {
      Semaphore finished = new Semaphore(0);
      try {
        while (true) {
          Entry entry = queue.take();
          ObservableEmitter<Long> out = entry.out();
          out.setDisposable(entry.task().doFinally(finished::release)
              .subscribe(out::onNext, out::onError, out::onComplete));
          finished.acquire();
        }
      } catch (InterruptedException stop) {
        Thread.currentThread().interrupt();
      }
    }
  }

  // An outside thread keeps `inFlight` tasks open; each task only returns its own number.
  static void guard(int inFlight) throws Exception {
    Guard guard = new Guard();
    time(TASKS, "ns/task", () -> {
      Semaphore slots = new Semaphore(inFlight);
      AtomicLong total = new AtomicLong();
      for (int i = 0; i < TASKS; i++) {
        Long number = (long) i;
        slots.acquire();
        guard.submit(i & 3, Observable.fromCallable(() -> number))
            .subscribe(total::addAndGet, failure -> slots.release(), slots::release);
      }
      slots.acquire(inFlight);
      return total.get();
    });
  }

  // Each element is stamped just before the boundary and read just after it.
  static void latency() throws Exception {
    long[] delays = new long[UNTIMED + TIMED];
    UnicastProcessor<Long> input = UnicastProcessor.create();
    var result = input.map(x -> System.nanoTime())
        .observeOn(Schedulers.computation(), false, bufferSize())
        .reduce(0, (seen, stamp) -> {
          delays[seen] = System.nanoTime() - stamp;
          return seen + 1;
        })
        .toFuture();
    reportLatency(delays, () -> input.onNext(0L), () -> {
      input.onComplete();
      return result.get();
    });
  }

  // The checksum depends on the order. The scheduler has two workers whatever the window is.
  static void parallel(long count, int rounds) throws Exception {
    System.setProperty("rx3.computation-threads", "2");
    Flowable<Long> results = range(0, count).concatMapEager(
        x -> Flowable.fromCallable(() -> work(x, rounds)).subscribeOn(Schedulers.computation()),
        size > 0 ? size : 2, 1);
    time(count, "ns/element", () -> results.reduce(0L, (hash, x) -> hash * 31 + x).blockingGet());
  }

  // ---- Measuring ----

  static void timeSum(Flowable<Long> source) throws Exception {
    time(ELEMENTS, "ns/element", () -> sum(source));
  }
}
