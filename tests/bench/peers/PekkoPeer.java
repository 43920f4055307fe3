// Apache Pekko Streams as a benchmark peer.
//
//   java -Xmx2g -cp <pekko-stream, pekko-remote and their dependencies> PekkoPeer WORKLOAD [SIZE]
//
// Prints one line: peer workload value unit checksum [note].
// Without SIZE, Pekko runs on its defaults.
// SIZE is the input buffer of a boundary (a power of two), the stream-ref buffer for `remote`,
// the hub's buffer for `subject*`, or the number of elements in flight for `parallel*`. Any -Dpekko... property applies as well.

import com.typesafe.config.ConfigFactory;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.pekko.NotUsed;
import org.apache.pekko.actor.ActorRef;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.actor.Props;
import org.apache.pekko.actor.UntypedAbstractActor;
import org.apache.pekko.dispatch.Envelope;
import org.apache.pekko.dispatch.ExecutionContexts;
import org.apache.pekko.dispatch.UnboundedStablePriorityMailbox;
import org.apache.pekko.pattern.Patterns;
import org.apache.pekko.stream.BoundedSourceQueue;
import org.apache.pekko.stream.FlowShape;
import org.apache.pekko.stream.SourceRef;
import org.apache.pekko.stream.StreamRefResolver;
import org.apache.pekko.stream.javadsl.*;
import org.apache.pekko.util.ByteString;

public final class PekkoPeer extends Peer {
  static final long REMOTE_ELEMENTS = 50_000;
  static ActorSystem system;

  public static void main(String[] args) {
    try {
      begin("pekko", 2500, args);
      system = start("first");
      run();
    } catch (Throwable failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
    Runtime.getRuntime().halt(0);
  }

  static void run() throws Exception {
    switch (workload) {
      case "fused" -> timeSum(
          range(0, ELEMENTS).map(x -> mix(x)).filter(x -> (x & 3) != 0).map(x -> x + 1));
      case "boundary1" -> timeSum(
          range(0, ELEMENTS).map(x -> mix(x)).async().filter(x -> (x & 3) != 0).map(x -> x + 1));
      case "boundary3" -> timeSum(
          range(0, ELEMENTS)
              .map(x -> mix(x)).async()
              .filter(x -> (x & 3) != 0).async()
              .map(x -> x + 1).async());
      case "concat" -> timeSum(range(0, ELEMENTS / INNER).flatMapConcat(x -> range(0, INNER)));
      case "merge_inner" -> timeSum(
          range(0, ELEMENTS / INNER).flatMapMerge(4, x -> range(0, INNER)));
      case "diamond" -> timeSum(range(0, ELEMENTS).via(diamond()));
      case "merge4" -> timeSum(
          Source.combine(quarter(0), quarter(1), List.of(quarter(2), quarter(3)),
              inputs -> Merge.<Long>create(inputs)));
      case "subject1" -> hub(1, ELEMENTS);
      case "subject8" -> hub(8, ELEMENTS / 10);
      case "subject1000" -> hub(1000, ELEMENTS / 1000);
      case "lines" -> lines();
      case "materialize" -> materialize();
      case "idle_memory" -> idleMemory();
      case "guard1" -> guard(1);
      case "guard64" -> guard(64);
      case "remote" -> remote();
      case "latency" -> latency();
      case "parallel1us" -> parallel(100_000, ROUNDS_PER_MICROSECOND);
      case "parallel20us" -> parallel(10_000, 20 * ROUNDS_PER_MICROSECOND);
      default -> throw new IllegalArgumentException("unknown workload " + workload);
    }
  }

  static ActorSystem start(String name) {
    StringBuilder settings = new StringBuilder("""
        pekko.loglevel = ERROR
        pekko.stdout-loglevel = ERROR
        pekko.log-dead-letters = off
        guard-mailbox.mailbox-type = "PekkoPeer$GuardMailbox"
        """);
    if (workload.equals("remote")) {
      settings.append("""
          pekko.actor.provider = remote
          pekko.remote.artery.transport = tcp
          pekko.remote.artery.canonical { hostname = "127.0.0.1", port = 0 }
          """);
      if (size > 0) settings.append("pekko.stream.materializer.stream-ref.buffer-capacity = " + size);
    } else if (size > 0 && !workload.startsWith("parallel")) {
      settings.append("pekko.stream.materializer.max-input-buffer-size = " + size);
    }
    var config = ConfigFactory.load(ConfigFactory.parseString(settings.toString()));
    return ActorSystem.create(name, config, PekkoPeer.class.getClassLoader());
  }

  // ---- Workloads ----

  // Source.range counts in 32 bits, so 64-bit elements come from an iterator.
  static Source<Long, NotUsed> range(long first, long count) {
    return Source.fromIterator(() -> new Iterator<Long>() {
      long next = first;
      @Override public boolean hasNext() { return next < first + count; }
      @Override public Long next() { return next++; }
    });
  }

  static Source<Long, NotUsed> quarter(int index) {
    return range(index * (ELEMENTS / 4), ELEMENTS / 4);
  }

  static long sum(Source<Long, ?> source) throws Exception {
    return await(source.runFold(0L, (total, x) -> total + x, system));
  }

  static Flow<Long, Long, NotUsed> diamond() {
    return Flow.fromGraph(GraphDSL.create(graph -> {
      var split = graph.add(Broadcast.<Long>create(2));
      var zip = graph.add(ZipWith.<Long, Long, Long>create((a, b) -> a ^ b));
      graph.from(split).via(graph.add(Flow.<Long>create().map(x -> mix(x)))).toInlet(zip.in0());
      graph.from(split).via(graph.add(Flow.<Long>create().map(x -> x + 1))).toInlet(zip.in1());
      return FlowShape.of(split.in(), zip.out());
    }));
  }

  // The checksum is the total length of the lines, without their delimiters.
  static void lines() throws Exception {
    List<ByteString> chunks = chunksOfLines().stream().map(ByteString::fromArray).toList();
    var lines = Source.from(chunks).via(Framing.delimiter(ByteString.fromString("\n"), 1024));
    time(LINES, "ns/line",
        () -> await(lines.runFold(0L, (total, line) -> total + line.size(), system)));
  }

  static void hub(int consumers, long count) throws Exception {
    time(count, "ns/element", () -> {
      Source<Long, NotUsed> hub =
          range(0, count).runWith(BroadcastHub.of(Long.class, consumers, size > 0 ? size : 256), system);
      List<CompletionStage<Long>> sums = new ArrayList<>();
      for (int i = 0; i < consumers; i++) sums.add(hub.runFold(0L, (total, x) -> total + x, system));
      long total = 0;
      for (CompletionStage<Long> sum : sums) total += await(sum);
      return total;
    });
  }

  static void materialize() throws Exception {
    time(STREAMS, "ns/stream", () -> {
      long total = 0;
      for (long i = 0; i < STREAMS; i++) total += sum(Source.single(i).map(x -> mix(x)));
      return total;
    });
  }

  static void idleMemory() throws Exception {
    sum(range(0, 1).map(x -> mix(x)));
    List<CompletionStage<Long>> running = new ArrayList<>(IDLE_STREAMS);
    long before = liveHeap();
    for (int i = 0; i < IDLE_STREAMS; i++) {
      running.add(Source.<Long>never().map(x -> mix(x)).runFold(0L, (total, x) -> total + x, system));
    }
    Thread.sleep(1000);
    long after = liveHeap();
    Reference.reachabilityFence(running);
    report((double) (after - before) / IDLE_STREAMS, "bytes/stream", running.size());
  }

  public record Task(int priority, Callable<Long> body) {}

  public static final class GuardMailbox extends UnboundedStablePriorityMailbox {
    public GuardMailbox(ActorSystem.Settings settings, com.typesafe.config.Config config) {
      super(Comparator.comparingInt(
          (Envelope envelope) -> envelope.message() instanceof Task task ? task.priority() : 0));
    }
  }

  public static final class Guard extends UntypedAbstractActor {
    @Override public void onReceive(Object message) throws Exception {
      getSender().tell(((Task) message).body().call(), getSelf());
    }
  }

  // An outside thread keeps `inFlight` tasks open; each task only returns its own number.
  // The Scala future is used because the Java one runs its callbacks on the common pool, which
  // starts a thread per callback on a machine with two cores.
  static void guard(int inFlight) throws Exception {
    ActorRef guard = system.actorOf(Props.create(Guard.class).withMailbox("guard-mailbox"));
    var sameThread = ExecutionContexts.fromExecutor(Runnable::run);
    time(TASKS, "ns/task", () -> {
      Semaphore slots = new Semaphore(inFlight);
      AtomicLong total = new AtomicLong();
      for (int i = 0; i < TASKS; i++) {
        Long number = (long) i;
        slots.acquire();
        Patterns.ask(guard, new Task(i & 3, () -> number), 10_000).onComplete(reply -> {
          if (reply.isSuccess()) total.addAndGet((Long) reply.get());
          slots.release();
          return null;
        }, sameThread);
      }
      slots.acquire(inFlight);
      return total.get();
    });
  }

  // Two actor systems in this process, joined by Artery TCP over loopback.
  static void remote() throws Exception {
    ActorSystem origin = start("second");
    time(REMOTE_ELEMENTS, "ns/element", 5000, () -> {
      SourceRef<Long> offered = range(0, REMOTE_ELEMENTS).runWith(StreamRefs.sourceRef(), origin);
      String address = StreamRefResolver.get(origin).toSerializationFormat(offered);
      SourceRef<Long> received = StreamRefResolver.get(system).resolveSourceRef(address);
      return sum(received.getSource());
    });
  }

  // Each element is stamped just before the boundary and read just after it.
  static void latency() throws Exception {
    long[] delays = new long[UNTIMED + TIMED];
    var stream = Source.<Long>queue(UNTIMED)
        .map(x -> System.nanoTime()).async()
        .toMat(Sink.<Integer, Long>fold(0, (seen, stamp) -> {
          delays[seen] = System.nanoTime() - stamp;
          return seen + 1;
        }), Keep.both())
        .run(system);
    BoundedSourceQueue<Long> input = stream.first();
    reportLatency(delays, () -> input.offer(0L), () -> {
      input.complete();
      return await(stream.second());
    });
  }

  // The checksum depends on the order. A wider window gets its own pool, to stay at two workers.
  static void parallel(long count, int rounds) throws Exception {
    Executor workers = size > 0 ? Executors.newWorkStealingPool(2) : system.getDispatcher();
    var results = range(0, count).mapAsync(size > 0 ? size : 2,
        x -> CompletableFuture.supplyAsync(() -> work(x, rounds), workers));
    time(count, "ns/element", () -> await(results.runFold(0L, (hash, x) -> hash * 31 + x, system)));
  }

  // ---- Measuring ----

  static void timeSum(Source<Long, ?> source) throws Exception {
    time(ELEMENTS, "ns/element", () -> sum(source));
  }

  static <T> T await(CompletionStage<T> result) throws Exception {
    return result.toCompletableFuture().get(14, TimeUnit.SECONDS);
  }
}
