#include <penstock/hot/on_event_time.hpp>
#include <penstock/source/queue.hpp>

#include "../devices/child.hpp"
#include "../remote/certificates.hpp"
#include "kafka_fixture.hpp"

namespace penstock::kafka_test {
namespace {

TEST_F(Kafka, CarriesWholeRecordsAndCommitsOnlyWhatIsSafe) {
  const Records written{
      {topic, keys[0], "1", {{"unit", "K"}, {"unit", std::string{"\0", 1}}}, noon, false, 0, 0},
      {topic, keys[1], "", {}, noon + 1ms, true, 1, 0},
      {topic, keys[2], "", {}, noon + 2ms, false, 2, 0},
      {topic, keys[3], "cannot be decoded", {}, noon + 3ms, false, 3, 0},
      {topic, keys[3], "2", {}, noon + 4ms, false, 3, 1},
      {topic, keys[0], "filtered", {}, noon + 5ms, false, 0, 1},
  };
  write(written);

  const auto decode = flow::map([](Record record) {
    if (record.value == "cannot be decoded") throw Boom{};
    return record;
  });
  const Store<Record> store;
  Watched watched{rt};
  const auto run = (kafka::source(cluster, topic, group_of(topic, watched.monitor)) |
                    flow::filter([](const Record& record) { return record.value != "filtered"; }) |
                    decode.supervised(Directive::resume) | store.sink())
                       .run(rt);
  EXPECT_EQ(watched.next().text(), "connected");
  ASSERT_TRUE(store.gets(4));
  EXPECT_EQ(store.elements(), (Records{written[0], written[1], written[2], written[4]}));

  // These take longer than a commit would.
  for (std::size_t count = 5; count < 9; ++count) {
    write({{topic, keys[2], "more"}});
    ASSERT_TRUE(store.gets(count));
  }
  EXPECT_GT(store.elements().back().time, noon + 24h);
  EXPECT_EQ(committed(), (Offsets{-1, -1, -1, -1}));

  store.allow_commits();
  EXPECT_TRUE(in_the_end([&] { return committed() == Offsets{2, 1, 5, 2}; }));
  write({{topic, keys[1], "last"}});
  ASSERT_TRUE(store.gets(9));
  EXPECT_TRUE(rt.shutdown(30s));
  run.get();
  EXPECT_EQ(committed(), (Offsets{2, 2, 5, 2}));
}

TEST_F(Kafka, KeepsEventTimeForEachPartitionAndWaitsForNoIdleOne) {
  // Two partitions have many fetches of backlog, the third ends early, and the fourth has nothing.
  Records records{{topic, keys[2], "", {}, kafka::Time{1s}}};
  for (int i = 0; i < 2000; ++i) {
    records.push_back({topic, keys.at(i % 2), std::string(100, 'x'), {}, kafka::Time{1s + i * 10ms}});
  }
  EXPECT_EQ(writing(records, {.settings = {{"batch.num.messages", "70"}}}).get(), 2001);

  kafka::SourceOptions options = group_of(topic);
  options.idle = 1h;
  options.settings["max.partition.fetch.bytes"] = "5000";
  const auto count =
      flow::window_by_time(Windows::tumbling(5s), 0, [](int n, const Record&) { return n + 1; });
  const Source<int> counts = kafka::source(cluster, topic, options) |
                             flow::on_event_time(&Record::time, count).forgettable() |
                             flow::map([](const auto& window) { return window.value; });
  const Store<int> store;
  store.allow_commits();
  (counts | store.sink()).run(rt);
  ASSERT_TRUE(store.gets(4));
  EXPECT_EQ(store.elements(), (Ints{401, 500, 500, 500}));
}

TEST_F(Kafka, AStalledMemberStaysInTheGroupAndDropsWhatItLoses) {
  write(spread(100));
  const Store<Record> stalled{8};
  const auto run = (kafka::source(cluster, topic, group_of(topic)) | stalled.sink()).run(rt);
  ASSERT_TRUE(stalled.gets(8));

  // The new member reads two partitions from their start, as nothing of them was safe.
  const Store<Record> joined;
  joined.allow_commits();
  (kafka::source(cluster, topic, group_of(topic)) | joined.sink()).run(rt);
  ASSERT_TRUE(joined.gets(200));
  ASSERT_TRUE(in_the_end([&] { return std::ranges::count(committed(), 100) == 2; }));

  // The late acknowledgements of those two must not take their offsets back.
  stalled.allow_commits();
  stalled.resume();
  EXPECT_TRUE(in_the_end([&] { return committed() == Offsets{100, 100, 100, 100}; }));
  run.cancel();
  run.wait();
  EXPECT_EQ(committed(), (Offsets{100, 100, 100, 100}));
  EXPECT_EQ(stalled.size(), 200 + 4);
  EXPECT_EQ(joined.size(), 200);
}

TEST_F(KafkaMock, TheSinkBackpressuresWhileTheClusterIsDownAndKeepsTheOrder) {
  Watched watched{rt};
  std::atomic<int> taken = 0;
  const auto count_taken = flow::map([&](Record record) {
    ++taken;
    return record;
  });
  // The mock checks no sequence numbers, so it could not turn away the batches behind one that has failed.
  const kafka::SinkOptions options{.settings = {{"queue.buffering.max.messages", "50"},
                                                {"batch.num.messages", "7"},
                                                {"max.in.flight", "1"}},
                                   .monitor = watched.monitor};
  auto [queue, count] = (source::queue<Record>(400) | count_taken | kafka::sink(cluster, options)).run(rt);
  EXPECT_EQ(watched.next().text(), "connected");
  rd_kafka_mock_broker_set_down(mock.get(), 1);
  EXPECT_EQ(watched.next().text(), "disconnected");
  for (const Record& record : spread(100)) queue.offer(record).get();
  queue.complete();
  ASSERT_TRUE(eventually([&] { return taken >= 50; }));
  testkit::let_settle();
  EXPECT_EQ(taken, 50);

  answer_next(produce, RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS);
  answer_next(produce, RD_KAFKA_RESP_ERR__TRANSPORT);
  rd_kafka_mock_broker_set_up(mock.get(), 1);
  EXPECT_EQ(watched.next().text(), "connected");
  EXPECT_EQ(count.get(), 400);

  const Store<Record> store;
  const auto reading = (kafka::source(cluster, topic, {.group = topic}) | store.sink()).run(rt);
  ASSERT_TRUE(store.gets(400));
  for (const Record& record : store.elements())
    ASSERT_EQ(std::stoi(record.value), 4 * record.offset + record.partition);

  // librdkafka would wait 45 s for the answer to the last commit.
  rd_kafka_mock_broker_set_down(mock.get(), 1);
  store.allow_commits();
  EXPECT_TRUE(rt.shutdown(30s));
}

TEST_F(KafkaMock, BothEndsCanBeCancelledWhileTheClusterIsDown) {
  rd_kafka_mock_broker_set_down(mock.get(), 1);
  Watched reader{rt};
  Watched writer{rt};
  const auto reading =
      (kafka::source(cluster, topic, group_of(topic, reader.monitor)) | Store<Record>{}.sink()).run(rt);
  const auto written = writing(spread(1), {.monitor = writer.monitor});
  for (Watched* end : {&reader, &writer})
    EXPECT_THAT(describe(end->next().cause), HasSubstr("Connection refused"));
  reading.cancel();
  written.cancel();
  EXPECT_TRUE(holds<Cancelled>(reading.error()) && holds<Cancelled>(written.error()));
  for (Watched* end : {&reader, &writer}) EXPECT_EQ(end->next().text(), "closed");
}

TEST_F(KafkaMock, WhatWouldBeRefusedAgainIsAnError) {
  const auto refuses = [](const char* words) {
    return testing::ThrowsMessage<std::invalid_argument>(HasSubstr(words));
  };
  EXPECT_THAT([&] { kafka::source(cluster, topic, {}); }, refuses("needs a group"));
  EXPECT_THAT(
      [&] {
        kafka::sink(cluster, {.settings = {{"lingr.ms", "1"}}});
      },
      refuses("cannot set lingr.ms"));
  EXPECT_THAT([&] { writing({{}}).get(); }, refuses("needs a topic"));

  const auto refusal_to_write = [&](Records records) { return failure_of<kafka::Refused>(writing(records)); };
  const auto refusal_to_read = [&] {
    return failure_of<kafka::Refused>(
        (kafka::source(cluster, topic, group_of(topic)) | Store<Record>{}.sink()).run(rt));
  };
  write(spread(1));
  EXPECT_THAT(refusal_to_write({{topic, "", std::string(2'000'000, 'x')}}),
              HasSubstr("raise message.max.bytes"));
  answer_next(produce, RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
  EXPECT_THAT(refusal_to_write(spread(1)), HasSubstr("Topic authorization failed"));
  for (const std::size_t records : {1U, 25'000U}) {  // the refusal comes after the last, or between two
    answer_next(init_producer_id, RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED);  // only idempotence asks
    EXPECT_THAT(refusal_to_write(spread(records)), HasSubstr("Cluster authorization failed"));
  }
  answer_next(join_group, RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED);
  EXPECT_THAT(refusal_to_read(), HasSubstr("Group authorization failed"));

  // The mock has neither SASL nor TLS.
  cluster.sasl = {.username = "meter", .password = "secret"};
  EXPECT_THAT(refusal_to_write(spread(1)), HasSubstr("SASL"));
  EXPECT_THAT(refusal_to_read(), HasSubstr("SASL"));

  const remote::Certificates certificates;
  const std::string folder = certificates.folder();
  const Child server{{OPENSSL, "s_server", "-accept", "127.0.0.1:0", "-cert", folder + "client.pem", "-key",
                      folder + "client.key"}};
  server.read_through("ACCEPT ");
  cluster = {.brokers = server.read_line(), .tls = kafka::Tls{}};
  EXPECT_THAT(refusal_to_write(spread(1)), HasSubstr("certificate verify failed"));
  cluster.tls->authority = folder + "ca.pem";  // which has signed for another name
  EXPECT_THAT(refusal_to_read(), HasSubstr("certificate verify failed"));
  cluster.tls->authority = folder + "missing.pem";
  EXPECT_THAT(refusal_to_read(), HasSubstr("ssl.ca.location"));
}

}  // namespace
}  // namespace penstock::kafka_test
