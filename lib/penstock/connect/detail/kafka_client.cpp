#include <penstock/connect/detail/kafka_client.hpp>

#include <penstock/io/io_error.hpp>

#include <syslog.h>

#include <algorithm>
#include <array>
#include <thread>

namespace penstock::detail {
namespace {

using ErrorText = std::array<char, 512>;

kafka::Settings settings_of(const kafka::Cluster& cluster) {
  kafka::Settings settings{{"bootstrap.servers", cluster.brokers}};
  if (const auto& tls = cluster.tls) {
    require(tls->certificate.empty() == tls->key.empty(),
            "kafka::Tls needs a certificate and its key together");
    settings["security.protocol"] = "ssl";
    settings["ssl.endpoint.identification.algorithm"] = "https";  // checks the broker's name
    if (!tls->authority.empty()) settings["ssl.ca.location"] = tls->authority;
    if (!tls->key.empty()) {
      settings.insert({{"ssl.certificate.location", tls->certificate}, {"ssl.key.location", tls->key}});
    }
  }
  if (const auto& sasl = cluster.sasl) {
    settings["security.protocol"] = cluster.tls ? "sasl_ssl" : "sasl_plaintext";
    settings["sasl.mechanisms"] = sasl->mechanism;
    settings.insert({{"sasl.username", sasl->username}, {"sasl.password", sasl->password}});
  }
  return settings;
}

/// Whether a retry would end the same. librdkafka gives a connection that breaks in the middle of TLS or SASL
/// the code of a refusal, so there only its words tell.
bool is_refusal(rd_kafka_resp_err_t error, std::string_view reason) {
  const auto says = [&](std::string_view words) { return reason.find(words) != std::string_view::npos; };
  switch (error) {
    case RD_KAFKA_RESP_ERR__SSL:
      return says("certificate") || says("unknown ca");
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
      return !says("Disconnected") && !says(rd_kafka_err2str(RD_KAFKA_RESP_ERR__TRANSPORT)) &&
             !says(rd_kafka_err2str(RD_KAFKA_RESP_ERR__TIMED_OUT));
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_SASL_MECHANISM:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_INVALID_GROUP_ID:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
      return true;
    default:
      return false;
  }
}

}  // namespace

KafkaConfiguration configure_kafka(const kafka::Settings& defaults, const kafka::Cluster& cluster,
                                   const kafka::Settings& own) {
  require(!cluster.brokers.empty(), "a kafka::Cluster needs brokers, such as 127.0.0.1:9092");
  KafkaConfiguration configuration{rd_kafka_conf_new()};
  for (const kafka::Settings& settings : {defaults, settings_of(cluster), cluster.settings, own}) {
    for (const auto& [name, value] : settings) {
      ErrorText why{};
      const auto result =
          rd_kafka_conf_set(configuration.get(), name.c_str(), value.c_str(), why.data(), why.size());
      if (result != RD_KAFKA_CONF_OK) throw std::invalid_argument{"cannot set " + name + ": " + why.data()};
    }
  }
  return configuration;
}

std::size_t kafka_setting(const rd_kafka_conf_t& configuration, const char* name) {
  std::array<char, 32> value{};
  std::size_t size = value.size();
  rd_kafka_conf_get(&configuration, name, value.data(), &size);
  return std::stoull(value.data());
}

void KafkaClient::open(rd_kafka_type_t type, KafkaConfiguration configuration) {
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_error_cb(configuration.get(), [](rd_kafka_t*, int error, const char* reason, void* self) {
    auto& client = *static_cast<KafkaClient*>(self);
    client.guarded([&] { client.handle_error(static_cast<rd_kafka_resp_err_t>(error), reason); });
  });
  rd_kafka_conf_set_log_cb(configuration.get(),
                           [](const rd_kafka_t*, int level, const char* kind, const char* text) {
                             const bool comes_as_error = level <= LOG_ERR && std::string_view{kind} == "FAIL";
                             if (!comes_as_error && (level <= LOG_WARNING || level == LOG_DEBUG)) {
                               log_message(std::string{"librdkafka: "} + text);
                             }
                           });

  ErrorText why{};
  handle_.reset(rd_kafka_new(type, configuration.get(), why.data(), why.size()));
  if (!handle_) throw kafka::Refused{std::string{"cannot start a Kafka client: "} + why.data()};
  static_cast<void>(configuration.release());  // the handle has it now

  if (type == RD_KAFKA_CONSUMER) rd_kafka_poll_set_consumer(handle());
  events_.reset(type == RD_KAFKA_CONSUMER ? rd_kafka_queue_get_consumer(handle())
                                          : rd_kafka_queue_get_main(handle()));
}

void KafkaClient::run() noexcept {
  while (!stopped()) {
    guarded([this] {
      if (!is_reachable_ && !failure_) probe();
      serve();
    });
  }
  const bool is_closed = close();
  {
    const std::lock_guard lock{events_mutex_};
    events_.reset();
  }
  is_closed ? handle_.reset() : abandon();
  reporter_.closed(failure_);
  if (!failure_) ended(nullptr);
}

/// To destroy a consumer whose commit has no answer takes the whole timeout of its session, and no stream is
/// to wait for that. It makes no more calls to this object.
void KafkaClient::abandon() noexcept try {
  rd_kafka_set_log_level(handle(), LOG_EMERG);
  std::thread{[left = std::move(handle_)] {}}.detach();
} catch (...) {
  handle_.reset();
}

void KafkaClient::stop(const std::exception_ptr& /*cause*/, Duration within) noexcept {
  stop_time_.set_within(within);
  interrupt();
}

void KafkaClient::interrupt() noexcept {
  const std::lock_guard lock{events_mutex_};
  if (events_) rd_kafka_queue_yield(events_.get());
}

/// librdkafka tells when all brokers are down, but not when one is back.
void KafkaClient::probe() {
  const rd_kafka_metadata_t* metadata = nullptr;
  is_reachable_ = rd_kafka_metadata(handle(), 0, nullptr, &metadata, probe_milliseconds_) == 0;
  if (is_reachable_) rd_kafka_metadata_destroy(metadata);
  probe_milliseconds_ = std::min(2 * probe_milliseconds_, 1000);
}

void KafkaClient::throw_any_fatal_error() const {
  ErrorText why{};
  if (rd_kafka_fatal_error(handle(), why.data(), why.size()) == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  throw kafka::Refused{std::string{"the Kafka client cannot go on: "} + why.data()};
}

void KafkaClient::handle_error(rd_kafka_resp_err_t error, const std::string& reason) {
  throw_any_fatal_error();
  if (is_refusal(error, reason)) throw kafka::Refused{"Kafka has refused the client: " + reason};
  if (failure_) return;

  if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    is_reachable_ = false;
    reporter_.disconnected(to_exception_ptr(IoError{reason, last_error_, std::errc::not_connected}));
  } else if (std::exchange(last_error_, reason) != reason && is_reachable_) {
    reporter_.log("keeps trying: " + reason);
  }
}

void KafkaClient::fail(const std::exception_ptr& error) noexcept {
  if (!failure_) ended(failure_ = error);
}

}  // namespace penstock::detail
