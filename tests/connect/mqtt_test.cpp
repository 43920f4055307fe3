#include <penstock/connect/mqtt.hpp>
#include <penstock/durable/checkpoints.hpp>
#include <penstock/flow/grouped.hpp>
#include <penstock/source/queue.hpp>

#include <set>

#include "../remote/certificates.hpp"
#include "broker_fixture.hpp"
#include "mosquitto.hpp"

namespace penstock::mqtt_test {
namespace {

using mqtt::Message;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Messages = std::vector<Message>;

Messages numbered(int first, int end, const std::string& topic = "in/numbers") {
  Messages messages;
  for (int i = first; i < end; ++i) messages.push_back({topic, std::to_string(i)});
  return messages;
}

Source<Message> all_of(Messages messages) { return source::from(std::move(messages)); }

class Mqtt : public testing::TestWithParam<mqtt::Version> {
 protected:
  void start(const std::string& settings = "allow_anonymous true\n") {
    server.emplace(settings);
    broker = {.port = server->port(), .client_id = "test", .version = GetParam(), .max_backoff = 100ms};
  }

  Future<std::uint64_t> publishing(const Source<Message>& messages, const mqtt::SinkOptions& options = {}) {
    return (messages | mqtt::sink(broker, options)).run(rt);
  }
  void publish(const Messages& messages) { EXPECT_EQ(publishing(all_of(messages)).get(), messages.size()); }

  /// Runs a source into `store`, and returns once it has subscribed.
  Future<void> subscribe(const Store<Message>& store, const std::string& filter = "in/#") {
    Watched watched{rt};
    Future<void> run = (mqtt::source(broker, filter, {.monitor = watched.monitor}) | store.sink()).run(rt);
    EXPECT_EQ(watched.next().text(), "connected");
    return run;
  }
  static void cancel(const Future<void>& run) {
    run.cancel();
    EXPECT_TRUE(holds<Cancelled>(run.error()));
  }
  void open_session(const std::string& filter = "in/#") { cancel(subscribe({}, filter)); }

  Future<Messages> taking(std::size_t count, const std::string& filter = "in/#") {
    const Source<Message> some = mqtt::source(broker, filter) | flow::take(count);
    return (some | sink::to_vector().forgettable()).run(rt);
  }

  CapturedLog log;
  std::optional<Mosquitto> server;
  mqtt::Broker broker;
  Runtime rt{{.threads = 2}};
};

INSTANTIATE_TEST_SUITE_P(, Mqtt, testing::Values(mqtt::Version::v5, mqtt::Version::v3_1_1),
                         [](const auto& test) { return test.index == 0 ? "v5" : "v3_1_1"; });

TEST_P(Mqtt, CopiesMessagesInOrderWithOneBrokerForBothEnds) {
  start();
  Messages messages = numbered(0, 2000);
  messages[1].payload = "";
  messages[2].payload = std::string{"\0\xff", 2};
  messages[3].payload = std::string(5'000'000, 'x');
  open_session();
  const auto moved = [](Message m) { return Message{.topic = "out", .payload = std::move(m.payload)}; };
  const auto copying = publishing(mqtt::source(broker, "in/#") | flow::take(2000) | flow::map(moved));

  broker.client_id = "reader";
  const Store<Message> store;
  store.allow_commits();
  subscribe(store, "out");
  publish(messages);
  EXPECT_EQ(copying.get(), 2000);
  ASSERT_TRUE(store.gets(2000));
  std::ranges::transform(messages, messages.begin(), moved);
  EXPECT_TRUE(store.elements() == messages);
  EXPECT_TRUE(rt.shutdown(30s));
  EXPECT_EQ(log.text(), "");
}

TEST_P(Mqtt, AcknowledgesOnlyWhatIsSafe) {
  start();
  const Store<Message> never_safe;
  const Future<void> run = subscribe(never_safe);
  publish(numbered(0, 10));
  ASSERT_TRUE(never_safe.gets(10));
  cancel(run);

  // Each of these runs reads all that is left, and emits some of it.
  EXPECT_EQ(taking(3).get(), numbered(0, 3));
  EXPECT_EQ(taking(7).get(), numbered(3, 10));
  publish(numbered(10, 11));
  EXPECT_EQ(taking(1).get(), numbered(10, 11));
}

TEST_P(Mqtt, ARestartedSourceGoesOnFromWhatWasNotSafe) {
  start();
  open_session();
  publish(numbered(0, 10));
  std::atomic<bool> has_failed = false;
  const auto fail_once = flow::map([&](Message message) {
    if (message.payload == "5" && !has_failed.exchange(true)) throw Boom{};
    return message;
  });
  const Source<Message> flaky = mqtt::source(broker, "in/#") | fail_once;
  const Store<Message> store;
  store.allow_commits();
  const auto run = (retry(flaky) | store.sink()).run(rt);
  ASSERT_TRUE(eventually([&] { return std::ranges::count(store.elements(), "9", &Message::payload) == 1; }));
  cancel(run);
  EXPECT_THAT(store.elements(), testing::IsSupersetOf(numbered(0, 10)));
}

TEST_P(Mqtt, BatchesDoNotStallOnTheBrokersWindow) {
  start("allow_anonymous true\nmax_inflight_messages 20\n");
  open_session();
  publish(numbered(0, 1400));
  const auto batches_of = [&](int size) -> Runnable<Future<void>> {
    return mqtt::source(broker, "in/#") | flow::grouped(size) | flow::take(700 / size) | sink::ignore();
  };
  batches_of(14).run(rt).get();
  // With 3.1.1 only a save can make safe what waits for a larger batch.
  const Scratch folder;
  const Checkpoints seldom{folder / "state", {.every = 1h}};
  (GetParam() == mqtt::Version::v5 ? batches_of(100).run(rt) : batches_of(100).run(rt, seldom)).get();
}

TEST_P(Mqtt, AStreamThatHoldsTheWidestWindowFails) {
  if (GetParam() != mqtt::Version::v5) GTEST_SKIP() << "the broker does not tell its window";
  start();
  open_session();
  publish(numbered(0, 66'000));
  EXPECT_THAT([&] { (mqtt::source(broker, "in/#") | sink::to_vector()).run(rt).get(); },
              ThrowsMessage<Deadlock>(HasSubstr("65535 messages")));
}

TEST_P(Mqtt, BothEndsReconnectAndLoseNothing) {
  start();
  Watched reader{rt};
  Watched writer{rt};
  const Store<Message> store;
  store.allow_commits();
  (mqtt::source(broker, "in/#", {.monitor = reader.monitor}) | store.sink()).run(rt);
  auto [queue, count] =
      (source::queue<Message>(100) | mqtt::sink(broker, {.monitor = writer.monitor})).run(rt);
  const auto expect_both = [&](const char* phase) {
    for (Watched* end : {&reader, &writer}) EXPECT_EQ(end->next().text(), phase);
  };

  expect_both("connected");
  for (const Message& message : numbered(0, 300)) queue.offer(message).get();
  server->stop();
  expect_both("disconnected");
  for (const Message& message : numbered(300, 600)) queue.offer(message).get();
  server->start();
  expect_both("connected");
  queue.complete();
  EXPECT_EQ(count.get(), 600);
  EXPECT_EQ(writer.next().text(), "closed");

  EXPECT_TRUE(eventually([&] {
    std::set<std::string> payloads;
    for (const Message& message : store.elements()) payloads.insert(message.payload);
    return payloads.size() == 600;
  }));
  EXPECT_THAT(log.text(), AllOf(HasSubstr("has no broker"), HasSubstr("has reached its broker")));
}

TEST_P(Mqtt, TheSinkBackpressuresWhileTheBrokerAcknowledgesNothing) {
  start();
  broker.keep_alive = 1s;
  Watched watched{rt};
  std::atomic<int> taken = 0;
  const auto freeze_at_first = [&](Message message) {
    if (taken++ == 0) server->process().signal(SIGSTOP);
    return message;
  };
  auto [queue, count] = (source::queue<Message>(2000) | flow::map(freeze_at_first) |
                         mqtt::sink(broker, {.monitor = watched.monitor}))
                            .run(rt);
  ASSERT_EQ(watched.next().text(), "connected");
  for (const Message& message : numbered(0, 2000)) queue.offer(message).get();
  queue.complete();

  EXPECT_THAT(describe(watched.next().cause), HasSubstr("answers no ping"));
  EXPECT_EQ(taken, 1024);
  server->process().signal(SIGCONT);
  EXPECT_EQ(count.get(), 2000);
}

TEST_P(Mqtt, AStalledSourceKeepsItsConnection) {
  start("allow_anonymous true\nmax_inflight_messages 0\nlog_type debug\n");
  broker.keep_alive = 1s;
  Watched watched{rt};
  const Store<Message> stalled{1};
  (mqtt::source(broker, "in/#", {.monitor = watched.monitor}) | stalled.sink()).run(rt);
  ASSERT_EQ(watched.next().text(), "connected");
  const Messages large(40, {"in/large", std::string(500'000, 'x')});
  publish(large);

  for (int pings = 0; pings < 2; ++pings) server->process().read_through("Received PINGREQ from test\n");
  stalled.resume();
  ASSERT_TRUE(stalled.gets(40));
  EXPECT_TRUE(stalled.elements() == large);
  EXPECT_EQ(log.text(), "");
}

TEST_P(Mqtt, AWrongPasswordIsAnError) {
  const Scratch files;
  const std::string passwords = files / "passwords";
  ASSERT_EQ(Child({MOSQUITTO_PASSWD, "-c", "-b", passwords, "meter", "right"}).finish(), "");
  start("password_file " + passwords + "\nacl_file " + files.write("acl", "user meter\ntopic in/#\n") + '\n');
  broker.username = "meter";
  broker.password = "wrong";
  const auto refusal = HasSubstr("refused the connection: Not authorized (check the username, the password");
  EXPECT_THAT(failure_of<mqtt::Refused>(taking(1)), refusal);
  EXPECT_THAT(failure_of<mqtt::Refused>(publishing(all_of(numbered(0, 1)))), refusal);

  broker.password = "right";
  publish(numbered(0, 1));
  if (GetParam() == mqtt::Version::v3_1_1) return;  // which has no way to refuse a message
  EXPECT_THAT(failure_of<mqtt::Refused>(publishing(all_of(numbered(0, 1, "other")))),
              HasSubstr("refused a message to \"other\": Not authorized"));
}

TEST_P(Mqtt, SpeaksTlsAndChecksBothCertificates) {
  const remote::Certificates certificates;
  const std::string folder = certificates.folder();
  start("allow_anonymous true\nrequire_certificate true\ncafile " + folder + "ca.pem\ncertfile " + folder +
        "server.pem\nkeyfile " + folder + "server.key\n");

  broker.tls = tls::client({.certificate = folder + "client.pem", .key = folder + "client.key"});
  EXPECT_THAT(failure_of<mqtt::Refused>(taking(1)), HasSubstr("its certificate is refused"));
  broker.tls = tls::client({.authority = folder + "ca.pem"});
  EXPECT_THAT(failure_of<mqtt::Refused>(taking(1)), HasSubstr("certificate required"));

  broker.tls = tls::client({folder + "ca.pem", folder + "client.pem", folder + "client.key"});
  Messages messages = numbered(0, 100);
  messages[50].payload = std::string(3'000'000, 'x');
  open_session();
  publish(messages);
  EXPECT_TRUE(taking(100).get() == messages);
}

TEST_P(Mqtt, PublishesTheWillAfterAFailureOnly) {
  start();
  open_session();
  publishing(all_of({{"in/a", "first"}}), {.will = Message{"in/will", "completed"}}).get();
  const Source<Message> failing = source::from({1, 2}) | throw_on(2) | flow::map([](int) {
                                    return Message{"in/a", "before the failure"};
                                  });
  EXPECT_THROW(publishing(failing, {.will = Message{"in/will", "failed"}}).get(), Boom);
  EXPECT_EQ(taking(3).get(),
            (Messages{{"in/a", "first"}, {"in/a", "before the failure"}, {"in/will", "failed"}}));
}

TEST_P(Mqtt, GivesRetainedMessagesAndSkipsThoseOfAnEarlierFilter) {
  start();
  open_session("old/#");
  publish({{"old/a", "stray"}, {"in/setting", "21", true}});
  EXPECT_EQ(taking(1).get(), (Messages{{"in/setting", "21", true}}));
  EXPECT_THAT(log.text(), HasSubstr("skips messages, such as to \"old/a\""));
}

TEST_P(Mqtt, ASharedSubscriptionGivesEachMessageToOneMember) {
  start();
  const std::array<Store<Message>, 2> members;
  for (const Store<Message>& member : members) {
    broker.client_id += '+';
    member.allow_commits();
    subscribe(member, "$share/workers/in/#");
  }
  publishing(all_of(numbered(0, 100)), {.qos = mqtt::Qos::at_most_once}).get();
  ASSERT_TRUE(members[0].gets(50) && members[1].gets(50));
  Messages all = members[0].elements();
  std::ranges::copy(members[1].elements(), std::back_inserter(all));
  EXPECT_THAT(all, testing::UnorderedElementsAreArray(numbered(0, 100)));
}

TEST_P(Mqtt, RefusesWhatCannotWork) {
  start();
  const auto refuses = [](const char* words) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(words));
  };
  EXPECT_THAT([&] { mqtt::source(broker, {"a", "b/#/c"}); }, refuses("\"b/#/c\" is no MQTT filter"));
  EXPECT_THAT([&] { mqtt::source(broker, "$share/group"); }, refuses("$share/GROUP/FILTER"));
  EXPECT_THAT([&] { mqtt::source({.port = broker.port}, "a"); }, refuses("needs a client_id"));
  EXPECT_THAT([&] { mqtt::sink({.host = "mqtt://127.0.0.1"}); }, refuses("not a URL"));
  EXPECT_THAT([&] { publishing(all_of({{"a/+", ""}})).get(); }, refuses("only a filter may have + or #"));
  EXPECT_THAT([&] { publishing(all_of({{std::string{"a\0b", 3}, ""}})).get(); }, refuses("must be UTF-8"));

  subscribe({});
  EXPECT_THAT(failure_of<Error>(taking(1)), HasSubstr("another stream of this program has the client_id"));
}

}  // namespace
}  // namespace penstock::mqtt_test
