#include <penstock/connect/modbus.hpp>
#include <penstock/connect/modbus_simulated.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/queue.hpp>

#include <gmock/gmock.h>

#include <filesystem>
#include <future>
#include <numeric>

#include "modbus_tcp_server.hpp"
#include "support/scratch.hpp"

namespace penstock::modbus_test {
namespace {

using namespace std::chrono_literals;
using modbus::Client;
using modbus::Registers;
using modbus::Table;
using modbus::WordOrder;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Bus = Guard<Client>;
using Bits = std::vector<bool>;
using Clock = std::chrono::steady_clock;

constexpr Duration patient = 30s;
constexpr Duration brief = 50ms;  // for a reply that never comes

Future<void> start(const Bus& bus, std::function<void(Client&)> task, int priority = priority::normal) {
  return bus.submit(std::move(task), {.priority = priority});
}
void on(const Bus& bus, std::function<void(Client&)> task) { start(bus, std::move(task)).get(); }

int read_register(const Bus& bus, int address, int unit = 1) {
  int value = 0;
  on(bus, [&](Client& client) { value = client.read_holding<std::uint16_t>(unit, address); });
  return value;
}

/// Where the timeout is brief, a busy machine may miss it.
int read_until_answered(Client& client, int address) {
  for (;;) {
    try {
      return client.read_holding<std::uint16_t>(1, address);
    } catch (const modbus::Timeout&) {
    }
  }
}

template <class T>
class Reader {
 public:
  Reader(Runtime& rt, const Source<T>& source) : queue_((source | sink::queue()).run(rt)) {}
  ~Reader() { queue_.cancel(); }
  std::optional<T> next() { return queue_.pull().get(); }

 private:
  SinkQueue<T> queue_;
};

void await(Runtime& rt, const Bus& bus, ConnectionState::Phase phase) {
  Reader<ConnectionState> states{rt, bus.state()};
  while (states.next().value().phase != phase) continue;
}

/// Expects the tables of a `ModbusTcpServer`.
void use_every_function(Client& client) {
  EXPECT_EQ(client.read_holding_registers(1, 10, 3), (Registers{10, 11, 12}));
  EXPECT_EQ(client.read_input_registers(1, 7, 2), (Registers{5007, 5008}));
  EXPECT_EQ(client.read_discrete_inputs(1, 2, 5), (Bits{false, true, false, false, true}));
  EXPECT_EQ(client.read_input<std::uint32_t>(1, 0, WordOrder::cdab), 5001U << 16 | 5000U);

  client.write_coils(1, 4, {true, false, true});
  client.write_coil(1, 7, true);
  EXPECT_EQ(client.read_coils(1, 3, 6), (Bits{false, true, false, true, true, false}));

  client.write_register(1, 20, 0xFF0A);
  client.write_registers(1, 21, {0x0A0A, 0x12});
  client.mask_write_register(1, 22, 0xF2, 0x25);
  EXPECT_EQ(client.write_and_read_registers(1, 23, {9}, 20, 4), (Registers{0xFF0A, 0x0A0A, 0x17, 9}));

  client.write<float>(1, 30, 123456, WordOrder::dcba);
  EXPECT_EQ(client.read_holding_registers(1, 30, 2), (Registers{0x0020, 0xF147}));
  EXPECT_EQ(client.read_holding<float>(1, 30, WordOrder::dcba), 123456.0F);

  client.write_registers(1, 100, Registers(123, 7));
  EXPECT_EQ(client.read_holding_registers(1, 98, 125).back(), 7);
  client.write_coils(1, 32, Bits(1968, true));
  EXPECT_EQ(std::ranges::count(client.read_coils(1, 0, 2000), true), 1968 + 3);
}

void expect_an_exception_reply(Client& client) {
  try {
    client.read_holding_registers(1, 1999, 2);
    ADD_FAILURE() << "the read was not refused";
  } catch (const modbus::ExceptionReply& refusal) {
    EXPECT_EQ(refusal.unit, 1);
    EXPECT_EQ(refusal.code, 2);
    EXPECT_THAT(refusal.what(), AllOf(HasSubstr("read 2 holding registers at 1999 of unit 1"),
                                      HasSubstr("exception 2 (Illegal data address)")));
  }
}

TEST(ModbusRegisters, HoldNumbersInEachWordOrder) {
  const std::map<WordOrder, Registers> layouts{{WordOrder::abcd, {0x0102, 0x0304, 0x0506, 0x0708}},
                                               {WordOrder::cdab, {0x0708, 0x0506, 0x0304, 0x0102}},
                                               {WordOrder::badc, {0x0201, 0x0403, 0x0605, 0x0807}},
                                               {WordOrder::dcba, {0x0807, 0x0605, 0x0403, 0x0201}}};
  for (const auto& [order, registers] : layouts) {
    EXPECT_EQ(modbus::encode<std::uint64_t>(0x0102030405060708, order), registers);
    EXPECT_EQ(modbus::decode<std::uint64_t>(registers, order), 0x0102030405060708U);
    EXPECT_EQ(modbus::decode<double>(modbus::encode(-0.1, order), order), -0.1);
    EXPECT_EQ(modbus::decode<std::int16_t>(modbus::encode<std::int16_t>(-2, order), order), -2);
  }
  EXPECT_EQ(modbus::encode(123456.0F), (Registers{0x47F1, 0x2000}));
  EXPECT_EQ(modbus::decode<std::int32_t>(Registers{9, 0xFFFE, 0xFFFF}, WordOrder::cdab, 1), -2);
  EXPECT_THROW((void)modbus::decode<float>(Registers{1, 2}, WordOrder::abcd, 1), std::invalid_argument);
}

class ModbusRtu : public testing::Test {
 protected:
  /// Is given the number of the request, from 1, and libmodbus's reply. It returns what is sent.
  using Tamper = std::function<std::string(int, std::string)>;

  ModbusRtu() {
    Registers values(2000);
    std::iota(values.begin(), values.end(), 0);
    units.set(1, Table::holding_registers, 0, values);
    std::iota(values.begin(), values.end(), 5000);
    units.set(1, Table::input_registers, 0, values);
    units.set(1, Table::discrete_inputs, 0, {1, 0, 0, 1, 0, 0, 1});
  }

  Bus open(modbus::RtuOptions options = {.timeout = patient}, Tamper tamper = {}) {
    auto firmware = [answer = units.firmware(), tamper, replies = 0](const std::string& bytes) mutable {
      const std::string reply = answer(bytes);
      return tamper && !reply.empty() ? tamper(++replies, reply) : reply;
    };
    return modbus::rtu(rt, line.emplace(firmware, testkit::DeviceOptions{.lines = false}).path(), options);
  }

  /// Holds the first reply back until `release` is set, and sets `asked` when it has that.
  Tamper holding_the_first() {
    return [this](int request, std::string reply) {
      if (request == 1) {
        asked.set_value();
        release.get_future().wait();
      }
      return reply;
    };
  }

  void TearDown() override { rt.shutdown(patient); }

  modbus::SimulatedUnits units{{1, 2}, 2000};
  std::promise<void> asked;
  std::promise<void> release;
  std::optional<testkit::SimulatedDevice> line;
  Runtime rt{{.threads = 2}};
};

TEST_F(ModbusRtu, ReadsAndWrites) { on(open(), use_every_function); }

TEST_F(ModbusRtu, PutsTheStandardFrameOnTheWire) {
  testkit::SimulatedDevice device{[](const std::string& bytes) {
                                    EXPECT_EQ(bytes, std::string("\x01\x03\x00\x00\x00\x01\x84\x0A", 8));
                                    return std::string{"\x01\x03\x02\x00\x01\x79\x84", 7};
                                  },
                                  {.lines = false}};
  EXPECT_EQ(read_register(modbus::rtu(rt, device.path(), {.timeout = patient}), 0), 1);
}

// A wait for silence after it would outlast the test.
TEST_F(ModbusRtu, AnExceptionReplyIsItsOwnErrorAndHoldsNothingUp) {
  const Bus bus = open({.timeout = 1h});
  on(bus, expect_an_exception_reply);
  EXPECT_THROW(read_register(bus, 2000), modbus::ExceptionReply);
  EXPECT_EQ(read_register(bus, 5), 5);
}

TEST_F(ModbusRtu, RefusesWhatModbusCannotExpressAndSendsNothing) {
  const Bus bus = open({.timeout = 1h});
  const auto refused = [](const char* reason) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(reason));
  };
  on(bus, [&](Client& client) {
    EXPECT_THAT([&] { client.write_register(1, 65536, 9); }, refused("from 0 to 65535"));
    EXPECT_THAT([&] { client.write_register(257, 0, 9); }, refused("from 0 to 247"));
    EXPECT_THAT([&] { client.write_register(255, 0, 9); }, refused("only over TCP"));
    EXPECT_THAT([&] { client.write_registers(1, 0, Registers(124, 9)); }, refused("from 1 to 123"));
    EXPECT_THAT([&] { client.write_and_read_registers(1, 0, Registers(122, 9), 0, 1); }, refused("121"));
    EXPECT_THAT([&] { client.read_holding_registers(1, 0, 126); }, refused("from 1 to 125"));
    EXPECT_THAT([&] { client.read_coils(1, 0, -1); }, refused("from 1 to 2000"));
    EXPECT_THAT([&] { client.read_coils(0, 0, 1); }, refused("broadcast"));
  });
  EXPECT_EQ(read_register(bus, 0), 0);
}

TEST_F(ModbusRtu, ABroadcastReachesEveryUnitAndAwaitsNoReply) {
  const Bus bus = open({.timeout = 1h});
  on(bus, [](Client& client) { client.write_register(0, 4, 77); });
  while (units.get(2, Table::holding_registers, 4) != Registers{77}) std::this_thread::yield();
  EXPECT_EQ(read_register(bus, 4, 1), 77);
}

TEST_F(ModbusRtu, TakesAReplyInPiecesAndBehindItsEcho) {
  std::atomic<testkit::SimulatedDevice*> self = nullptr;
  testkit::SimulatedDevice device{[&, answer = units.firmware()](const std::string& bytes) {
                                    for (const char byte : bytes + answer(bytes))
                                      self.load()->send({&byte, 1});
                                    return std::string{};
                                  },
                                  {.lines = false}};
  self = &device;
  on(modbus::rtu(rt, device.path(), {.echo = true, .timeout = patient}), use_every_function);
}

TEST_F(ModbusRtu, KeepsTheGapBeforeEachRequest) {
  const auto began = Clock::now();
  const Bus bus = open({.baud = 1200, .timeout = patient});
  for (int i = 0; i < 3; ++i) read_register(bus, i);
  EXPECT_GE(Clock::now() - began, 3 * 32ms);
}

TEST_F(ModbusRtu, ADamagedReplyIsRefused) {
  const Bus bus = open({.timeout = patient}, [](int /*request*/, std::string reply) {
    reply[4] ^= 1;
    return reply;
  });
  EXPECT_THAT([&] { read_register(bus, 1); }, ThrowsMessage<modbus::BadReply>(HasSubstr("Invalid CRC")));
}

TEST_F(ModbusRtu, TheReplyOfAnotherUnitIsRefused) {
  const Bus bus = open({.timeout = patient}, [first = std::string{}](int request, std::string reply) mutable {
    return request == 1 ? first = std::move(reply) : first;
  });
  read_register(bus, 1, 2);
  EXPECT_THROW(read_register(bus, 1, 1), modbus::BadReply);
}

TEST_F(ModbusRtu, ALateReplyIsNotTakenForTheNextEvenInOneTask) {
  std::promise<std::string> late;
  const Bus bus = open({.timeout = brief}, [&](int request, std::string reply) {
    if (request == 1) late.set_value(std::exchange(reply, {}));
    return reply;
  });
  on(bus, [&](Client& client) {
    EXPECT_THAT([&] { client.read_holding_registers(1, 11, 1); },
                ThrowsMessage<modbus::Timeout>(HasSubstr("at 11 of unit 1")));
    const auto sent = Clock::now();
    line->send(late.get_future().get());
    EXPECT_EQ(read_until_answered(client, 22), 22);
    EXPECT_GE(Clock::now() - sent, brief) << "the line was not left to go quiet";
  });
}

TEST_F(ModbusRtu, AnUrgentWriteGoesBeforeQueuedReads) {
  const Bus bus = open({.timeout = patient}, holding_the_first());
  start(bus, [](Client& client) { client.read_coils(1, 0, 1); });
  asked.get_future().wait();
  const auto read =
      start(bus, [](Client& client) { EXPECT_EQ(client.read_holding<std::int16_t>(1, 3), -5); });
  start(
      bus, [](Client& client) { client.write<std::int16_t>(1, 3, -5); }, priority::high);
  release.set_value();
  read.get();
}

TEST_F(ModbusRtu, ClosingEndsTheWaitForAReply) {
  const Bus bus = open({.timeout = 1h}, holding_the_first());
  const auto read = start(bus, [](Client& client) { client.read_coils(1, 0, 1); });
  asked.get_future().wait();
  bus.close();
  release.set_value();
  EXPECT_THROW(read.get(), Aborted);
}

TEST_F(ModbusRtu, PollsGoOnAsSoonAsTheLineIsPluggedInAgain) {
  const Scratch scratch;
  const Bus bus = modbus::rtu(rt, scratch / "port", {.timeout = patient, .min_backoff = 1ms});
  const modbus::PollList polls{{{.name = "a", .address = 8, .every = 1ms}}};
  Reader<modbus::Reading> readings{
      rt, modbus::poll(bus, polls, {.backoff = 1h, .max_backoff = 1h, .on_miss = [](auto&, auto&) {}})};
  for (const std::uint16_t value : Registers{40, 41}) {
    await(rt, bus, ConnectionState::disconnected);
    EXPECT_THROW(read_register(bus, 0), modbus::Disconnected);
    units.set(1, Table::holding_registers, 8, {value});
    const testkit::SimulatedDevice device = units.plug_in();
    std::filesystem::create_symlink(device.path(), scratch / "port");
    while (readings.next().value().value != value) continue;
    std::filesystem::remove(scratch / "port");
  }
}

TEST_F(ModbusRtu, PollsGiveTypedValuesInTurn) {
  units.set(2, Table::input_registers, 4, modbus::encode(230.5F, WordOrder::cdab));
  const modbus::PollList polls{{
      {"volts", 2, Table::input_registers, 4, modbus::Type::float32, WordOrder::cdab, 1, 1ns},
      {.name = "block", .address = 5, .type = modbus::Type::uint32, .count = 2, .every = 1ns},
      {.name = "door", .table = Table::discrete_inputs, .address = 3, .order = WordOrder::dcba, .every = 1ns},
  }};
  Reader<modbus::Reading> readings{rt, modbus::poll(open(), polls)};
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(readings.next().value().value, 230.5);
    EXPECT_EQ(readings.next().value().registers, (Registers{5, 6, 7, 8}));
    const modbus::Reading door = readings.next().value();
    EXPECT_EQ(door.name, "door");
    EXPECT_EQ(door.value, 1);
  }
}

TEST_F(ModbusRtu, ReplacingThePollsLosesNoReplyAndKeepsTheScheduleOfThoseThatStay) {
  const auto hourly = [](const char* name) { return modbus::Poll{.name = name, .every = 1h}; };
  const modbus::PollList polls{{hourly("under way"), hourly("never sent")}};
  Reader<modbus::Reading> readings{rt, modbus::poll(open({.timeout = patient}, holding_the_first()), polls)};
  asked.get_future().wait();
  polls.replace({hourly("stays")});
  release.set_value();
  EXPECT_EQ(readings.next().value().name, "under way");
  EXPECT_EQ(readings.next().value().name, "stays");

  polls.replace({hourly("added"), hourly("stays")});
  EXPECT_EQ(readings.next().value().name, "added");
  EXPECT_THAT(
      [&] {
        polls.replace({hourly("good"), {.name = "bad", .type = modbus::Type::float64, .count = 32}});
      },
      ThrowsMessage<std::invalid_argument>(HasSubstr("\"bad\"")));
  polls.replace({hourly("stays"), hourly("last")});
  EXPECT_EQ(readings.next().value().name, "last");
}

TEST_F(ModbusRtu, AFailingPollBacksOffAloneAndShutdownEmitsWhatWasRead) {
  std::atomic<int> failures = 0;
  std::atomic<int> replies = 0;
  const auto count = [&](const modbus::Poll& poll, const PollMiss& miss) {
    if (miss.failure) failures += poll.name == "bad" ? 1 : 100;
  };
  const Bus bus = open({.timeout = patient}, [&](int request, std::string reply) {
    replies = request;
    return reply;
  });
  const modbus::PollList polls{
      {{.name = "bad", .address = 2000, .every = 1ms}, {.name = "good", .every = 1ms}}};
  Reader<modbus::Reading> readings{
      rt, modbus::poll(bus, polls, {.backoff = 1h, .max_backoff = 1h, .on_miss = count})};
  int emitted = 0;
  for (; emitted < 5; ++emitted) EXPECT_EQ(readings.next().value().name, "good");
  auto in_time = std::async(std::launch::async, [&] { return rt.shutdown(patient); });
  while (readings.next()) ++emitted;
  EXPECT_TRUE(in_time.get());
  EXPECT_EQ(failures, 1);
  EXPECT_EQ(emitted, replies - 1);
}

class ModbusTcp : public testing::Test {
 protected:
  Bus connect(const ModbusTcpServer& server, Duration timeout = patient) {
    return modbus::tcp(rt, "127.0.0.1", {.port = server.port(), .timeout = timeout, .min_backoff = 1ms});
  }

  void TearDown() override { rt.shutdown(patient); }

  Runtime rt{{.threads = 2}};
};

TEST_F(ModbusTcp, ReadsAndWrites) {
  const ModbusTcpServer server;
  const Bus bus = connect(server);
  on(bus, use_every_function);
  on(bus, expect_an_exception_reply);
  EXPECT_EQ(read_register(bus, 6, 255), 6);
}

TEST_F(ModbusTcp, ALateReplyIsLeftOnTheOldConnection) {
  std::promise<void> release;
  const ModbusTcpServer server{0, [&](int request) {
                                 if (request == 1) release.get_future().wait();
                               }};
  const Bus bus = connect(server, brief);
  await(rt, bus, ConnectionState::connected);
  Reader<ConnectionState> states{rt, bus.state()};
  on(bus, [&](Client& client) {
    EXPECT_THROW(client.read_holding_registers(1, 11, 1), modbus::Timeout);
    release.set_value();
    EXPECT_EQ(read_until_answered(client, 22), 22);
  });
  bus.close();
  EXPECT_EQ(states.next().value().phase, ConnectionState::connected);
  EXPECT_EQ(states.next().value().phase, ConnectionState::closed);
}

TEST_F(ModbusTcp, ConnectsAgainWhenTheServerHangsUpOrComesBack) {
  const auto descriptors = open_descriptors();
  {
    std::optional<ModbusTcpServer> server{std::in_place};
    const std::uint16_t port = server->port();
    const Bus bus = connect(*server);
    EXPECT_EQ(read_register(bus, 1), 1);
    Reader<ConnectionState> states{rt, bus.state()};
    server->hang_up();
    for (const char* phase : {"connected", "disconnected", "connected"})
      EXPECT_EQ(states.next().value().text(), phase);
    EXPECT_EQ(read_register(bus, 2), 2);

    server.reset();
    EXPECT_THAT([&] { read_register(bus, 3); },
                ThrowsMessage<modbus::Disconnected>(HasSubstr("127.0.0.1:" + std::to_string(port))));
    server.emplace(port);
    await(rt, bus, ConnectionState::connected);
    EXPECT_EQ(read_register(bus, 4), 4);
    bus.close();
  }
  EXPECT_EQ(open_descriptors(), descriptors);
}

TEST_F(ModbusTcp, ClosingEndsTheWaitForAReply) {
  std::promise<void> asked;
  std::promise<void> release;
  const ModbusTcpServer server{0, [&](int /*request*/) {
                                 asked.set_value();
                                 release.get_future().wait();
                               }};
  const Bus bus = connect(server, 1h);
  const auto read = start(bus, [](Client& client) { client.read_coils(1, 0, 1); });
  asked.get_future().wait();
  bus.close();
  release.set_value();
  EXPECT_THROW(read.get(), Aborted);
}

}  // namespace
}  // namespace penstock::modbus_test
