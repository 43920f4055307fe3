// Messages of 100 bytes at QoS 1, to and from a mosquitto on loopback. The hand loops are bare libmosquitto,
// which acknowledges a message before the program has seen it.
#include <penstock/connect/mqtt.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/flow/take.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/iota.hpp>

#include <mosquitto.h>
#include <mqtt_protocol.h>

#include <algorithm>

#include "connect/mosquitto.hpp"
#include "workload.hpp"
#include "workloads/stall.hpp"

namespace bench {
namespace {

using namespace penstock;

const std::string payload(100, 'x');

struct Setup {
  Future<std::uint64_t> publish(i64 count) {
    const auto message = flow::map([](i64) { return mqtt::Message{"numbers", payload}; });
    return (source::iota(i64{0}, count) | message | mqtt::sink(broker)).run(rt);
  }
  /// Leaves `count` messages in the session.
  void fill(i64 count) {
    ConnectionMonitor monitor;
    const auto subscribed = (monitor.state() | flow::take(2) | sink::ignore()).run(rt);
    const auto reading = mqtt::source(broker, "numbers", {.monitor = monitor})
                             .to(stall_after<mqtt::Message>(0), keep::right)
                             .run(rt);
    subscribed.get();
    reading.cancel();
    reading.wait();
    publish(count).get();
  }

  Mosquitto server{"allow_anonymous true\nmax_inflight_messages 100\n"};
  mqtt::Broker broker{.port = server.port(), .client_id = "bench"};
  Runtime rt;
};

class BareClient {
 public:
  BareClient(const mqtt::Broker& broker, const char* id) : client_(mosquitto_new(id, id == nullptr, this)) {
    mosquitto_int_option(client_, MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5);
    mosquitto_int_option(client_, MOSQ_OPT_RECEIVE_MAXIMUM, UINT16_MAX);
    mosquitto_int_option(client_, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_publish_callback_set(
        client_, [](mosquitto*, void* self, int) { ++static_cast<BareClient*>(self)->count; });
    mosquitto_message_callback_set(client_, [](mosquitto*, void* self, const mosquitto_message* message) {
      static_cast<BareClient*>(self)->count += message->payloadlen / std::ssize(payload);
    });
    mosquitto_property* session = nullptr;
    mosquitto_property_add_int32(&session, MQTT_PROP_SESSION_EXPIRY_INTERVAL, id == nullptr ? 0 : 3600);
    mosquitto_connect_bind_v5(client_, broker.host.c_str(), broker.port, 60, nullptr, session);
    mosquitto_property_free_all(&session);
  }
  BareClient(const BareClient&) = delete;
  BareClient& operator=(const BareClient&) = delete;
  ~BareClient() {
    mosquitto_disconnect(client_);
    mosquitto_destroy(client_);
  }

  void publish() {
    mosquitto_publish(client_, nullptr, "numbers", std::ssize(payload), payload.data(), 1, false);
  }
  /// Serves the connection until so many messages have been acknowledged or have come.
  void await(i64 wanted) {
    while (count < wanted) {
      if (mosquitto_loop(client_, 1000, 1) != MOSQ_ERR_SUCCESS) throw std::runtime_error{"lost the broker"};
    }
  }

  i64 count = 0;

 private:
  mosquitto* client_;
};

void time_sink(i64 count) {
  Setup setup;
  peer::time(count, "ns/message", [&] { return static_cast<i64>(setup.publish(count).get()); });
}

void time_bare_sink(i64 count) {
  const Setup setup;
  mosquitto_lib_init();
  peer::time(count, "ns/message", [&] {
    BareClient client{setup.broker, nullptr};
    for (i64 sent = 0; sent < count; ++sent) {
      client.await(sent - 256);
      client.publish();
    }
    client.await(count);
    return client.count;
  });
}

/// Reports the median time in which `read` takes `count` messages that wait in a session.
void time_backlog(i64 count, const std::function<i64(Setup&)>& read) {
  std::array<i64, 3> times{};
  i64 checksum = 0;
  for (i64& time : times) {
    Setup setup;
    setup.fill(count);
    const i64 start = peer::now();
    checksum = read(setup);
    time = peer::now() - start;
  }
  std::ranges::sort(times);
  peer::report(static_cast<double>(times[1]) / count, "ns/message", checksum);
}

void time_source(i64 count) {
  time_backlog(count, [&](Setup& setup) {
    i64 whole = 0;
    const auto check = sink::for_each(
        [&](const mqtt::Message& message) { whole += message.payload.size() / payload.size(); });
    (mqtt::source(setup.broker, "numbers") | flow::take(count) | check).run(setup.rt).get();
    return whole;
  });
}

void time_bare_source(i64 count) {
  time_backlog(count, [&](Setup& setup) {
    BareClient client{setup.broker, "bench"};
    client.await(count);
    return client.count;
  });
}

// The size is that of the backlog: memory is flat if the figure stops growing with it.
void weigh_stalled_source(i64 count) {
  Setup setup;
  setup.fill(count);
  const i64 before = peer::resident_bytes();
  const auto run = (mqtt::source(setup.broker, "numbers") | stall_after<mqtt::Message>(1)).run(setup.rt);
  std::this_thread::sleep_for(std::chrono::seconds{1});
  peer::report(static_cast<double>(peer::resident_bytes() - before), "bytes", run.ready() ? 0 : count);
  run.cancel();
  run.wait();
}

const Registration mqtt_sink{{"mqtt_sink", 10'000, time_sink, std::identity{}, time_bare_sink}};
const Registration mqtt_source{{"mqtt_source", 10'000, time_source, std::identity{}, time_bare_source}};
const Registration mqtt_stalled{{"mqtt_stalled", 20'000, weigh_stalled_source, std::identity{}}};

}  // namespace
}  // namespace bench
