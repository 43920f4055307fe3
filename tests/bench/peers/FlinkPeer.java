// Apache Flink, embedded with a parallelism of one, as a peer of workloads/event_time.cpp.
//
//   java -Xmx2g -cp 'flink/lib/*' FlinkPeer WORKLOAD
//
// Prints one line: peer workload value unit checksum. The value is the processor time of the whole process for
// an event, after a job that warms up, and less that of a job with almost no events. State is on the heap,
// objects are reused, and there are no checkpoints.

import java.time.Duration;
import java.util.stream.LongStream;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.co.ProcessJoinFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.WindowAssigner;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

public final class FlinkPeer extends Peer {
  static final int EVENTS = 2_000_000, PERSON = 0, AUCTION = 1, BID = 2;
  static final Duration LENGTH = Duration.ofSeconds(10), STEP = Duration.ofSeconds(2);
  static final WindowAssigner<Object, TimeWindow> TUMBLING = TumblingEventTimeWindows.of(LENGTH);
  static final WindowAssigner<Object, TimeWindow> SLIDING = SlidingEventTimeWindows.of(LENGTH, STEP);

  // An event of examples/nexmark/events.hpp. An auction's price is its reserve, and a person's category a state.
  public static final class Event {
    public int kind;
    public long time, auction, person, price, category, expires;
  }

  public static final class Row {
    public long a, b, c, d;
  }

  static Event[] events;

  public static void main(String[] args) throws Exception {
    begin("flink", 0, args);
    boolean onlyBids = workload.matches("nexmark_q(5|7|11)");
    if (workload.startsWith("nexmark")) {
      events = LongStream.range(0, EVENTS).mapToObj(FlinkPeer::eventAt)
          .filter(event -> !onlyBids || event.kind == BID).toArray(Event[]::new);
    }
    int count = events == null ? EVENTS : events.length;
    run(count);
    long start = processCpu();
    run(1);
    long middle = processCpu();
    long checksum = run(count);
    report((double) (processCpu() - middle - (middle - start)) / count, "ns/event", checksum);
    System.exit(0);
  }

  static long run(int count) throws Exception {
    Configuration settings = new Configuration();
    for (String name : new String[] {"rest.address", "rest.bind-address", "jobmanager.rpc.address",
        "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"}) {
      settings.setString(name, "127.0.0.1");
    }
    settings.setString("rest.bind-port", "0");
    settings.setString("pipeline.object-reuse", "true");
    settings.setString("pipeline.auto-watermark-interval", "10ms");
    var job = StreamExecutionEnvironment.createLocalEnvironment(1, settings);
    query(job.fromSequence(0, count - 1)).map(new Checksum()).sinkTo(new DiscardingSink<>());
    return job.execute().<Long>getAccumulatorResult("checksum");
  }

  static DataStream<Row> query(DataStream<Long> numbers) {
    if (workload.equals("sliding_sum_5")) {
      return windows(numbers.map(i -> row((i * 0x9E3779B97F4A7C15L >>> 32) % 10_000, i % 8, 0, i / 1000))
          .assignTimestampsAndWatermarks(
              WatermarkStrategy.<Row>forMonotonousTimestamps().withTimestampAssigner((row, old) -> row.d)),
          SLIDING, SUM);
    }
    DataStream<Event> all = numbers.map(i -> events[i.intValue()]).assignTimestampsAndWatermarks(
        WatermarkStrategy.<Event>forBoundedOutOfOrderness(Duration.ofMillis(50))
            .withTimestampAssigner((event, old) -> event.time));
    return switch (workload) {
      case "nexmark_q3" -> all.filter(e -> e.kind == PERSON && e.category < 3).keyBy(e -> e.person)
          .intervalJoin(all.filter(e -> e.kind == AUCTION && e.category == 10).keyBy(e -> e.person))
          .between(Duration.ofMinutes(-1), Duration.ofMinutes(1)).process(new Sellers());
      case "nexmark_q4" -> windows(sales(all).map(sale -> row(sale.c, sale.b, 1, 0)), TUMBLING, SUM)
          .map(sum -> row(sum.d, sum.a, sum.b / sum.c, 0));
      case "nexmark_q5" -> windows(all.map(bid -> row(bid.auction, 1, 0, 0)), SLIDING, SUM)
          .windowAll(TumblingEventTimeWindows.of(STEP))
          .reduce((x, y) -> copy(x.b > y.b || (x.b == y.b && x.a < y.a) ? x : y))
          .map(best -> row(best.d, best.a, best.b, 0));
      case "nexmark_q7" -> windows(all.map(bid -> row(0, bid.price, 0, 0)), TUMBLING,
          (x, y) -> row(0, Math.max(x.b, y.b), 0, 0)).map(best -> row(best.d, best.b, 0, 0));
      case "nexmark_q8" -> windows(
          all.filter(e -> e.kind != BID).map(e -> row(e.person, 1 - e.kind, e.kind, 0)), TUMBLING, SUM)
          .filter(seen -> seen.b > 0 && seen.c > 0).map(seen -> row(seen.d, seen.a, 0, 0));
      case "nexmark_q9" -> sales(all);
      // Flink also merges sessions that only touch, so its gap is a millisecond shorter.
      case "nexmark_q11" -> windows(all.map(bid -> row(bid.person, 1, bid.time, 0)),
          EventTimeSessionWindows.withGap(LENGTH.minusMillis(1)),
          (x, y) -> row(x.a, x.b + y.b, Math.min(x.c, y.c), 0))
          .map(session -> row(session.a, session.c, session.d + 1, session.b));
      default -> throw new IllegalArgumentException("flink has no workload " + workload);
    };
  }

  static final ReduceFunction<Row> SUM = (x, y) -> row(x.a, x.b + y.b, x.c + y.c, 0);

  // Reduces the rows of each key `a`, and puts the end of the window in `d`.
  static DataStream<Row> windows(
      DataStream<Row> rows, WindowAssigner<Object, TimeWindow> kind, ReduceFunction<Row> reduce) {
    WindowFunction<Row, Row, Long, TimeWindow> withEnd =
        (key, window, all, out) -> all.forEach(one -> out.collect(row(key, one.b, one.c, window.getEnd())));
    return rows.keyBy(row -> row.a).window(kind).reduce(reduce, withEnd, Types.POJO(Row.class));
  }

  static DataStream<Row> sales(DataStream<Event> all) {
    return all.filter(e -> e.kind != PERSON).keyBy(e -> e.auction).process(new Sales());
  }

  static final class Sellers extends ProcessJoinFunction<Event, Event, Row> {
    public void processElement(Event person, Event auction, Context context, Collector<Row> out) {
      out.collect(row(person.person, auction.auction, 0, 0));
    }
  }

  // An auction always arrives before its bids, though its time may be later.
  static final class Sales extends KeyedProcessFunction<Long, Event, Row> {
    public static final class Lot {
      public long opens, expires, reserve, category, best;
    }

    transient ValueState<Lot> lots;

    public void open(OpenContext context) {
      lots = getRuntimeContext().getState(new ValueStateDescriptor<>("lots", Lot.class));
    }

    public void processElement(Event event, Context context, Collector<Row> out) throws Exception {
      Lot lot = event.kind == AUCTION ? new Lot() : lots.value();
      if (event.kind == AUCTION) {
        lot.opens = event.time;
        lot.expires = event.expires;
        lot.reserve = event.price;
        lot.category = event.category;
        context.timerService().registerEventTimeTimer(event.expires);
      } else if (lot != null && lot.opens <= event.time && event.time < lot.expires && event.price >= lot.reserve) {
        lot.best = Math.max(lot.best, event.price);
      } else {
        return;
      }
      lots.update(lot);
    }

    public void onTimer(long time, OnTimerContext context, Collector<Row> out) throws Exception {
      Lot lot = lots.value();
      if (lot.best > 0) out.collect(row(context.getCurrentKey(), lot.best, lot.category, 0));
      lots.clear();
    }
  }

  static final class Checksum extends RichMapFunction<Row, Boolean> {
    final LongCounter sum = new LongCounter();
    final boolean hashes = workload.startsWith("nexmark");

    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("checksum", sum);
    }

    public Boolean map(Row row) {
      sum.add(hashes ? mix(mix(mix(mix(row.a) + row.b) + row.c) + row.d) : row.b);
      return true;
    }
  }

  static Row row(long a, long b, long c, long d) {
    Row row = new Row();
    row.a = a;
    row.b = b;
    row.c = c;
    row.d = d;
    return row;
  }

  static Row copy(Row row) {
    return row(row.a, row.b, row.c, row.d);
  }

  static long scramble(long x) {
    x += 0x9E3779B97F4A7C15L;
    x = (x ^ x >>> 30) * 0xBF58476D1CE4E5B9L;
    x = (x ^ x >>> 27) * 0x94D049BB133111EBL;
    return x ^ x >>> 31;
  }

  static long below(long bound, long random) {
    return Long.remainderUnsigned(random, bound);
  }

  static long recent(long last, long among, long random) {
    return Math.max(0, last - below(among, random));
  }

  static Event eventAt(long index) {
    long r = scramble(index), s = scramble(r), person = index / 50, slot = index % 50;
    Event event = new Event();
    event.kind = slot == 0 ? PERSON : slot < 4 ? AUCTION : BID;
    event.time = 1_700_000_000_000L + index / 10 + below(50, r);
    if (event.kind == PERSON) {
      event.person = person;
      event.category = below(6, s);
    } else if (event.kind == AUCTION) {
      event.auction = person * 3 + slot - 1;
      event.person = recent(person + 5, 1000, s);
      event.category = 10 + below(5, s >>> 20);
      event.price = below(5000, s >>> 30);
      event.expires = event.time + 100 + below(2000, s >>> 45);
    } else {
      long auction = person * 3 + 2;
      event.auction = (r >>> 20 & 1) != 0 ? auction / 100 * 100 : recent(auction, 1000, s);
      event.person = (r >>> 21 & 3) != 0 ? person / 100 * 100 + 1 : recent(person, 5000, s >>> 20);
      event.price = 1 + below(10_000, s >>> 40);
    }
    return event;
  }
}
