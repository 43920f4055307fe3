#pragma once

#include <penstock/connect/detail/broker_thread.hpp>
#include <penstock/connect/kafka.hpp>

#include <librdkafka/rdkafka.h>

#include <memory>
#include <mutex>
#include <string>

namespace penstock::detail {

template <auto destroy>
struct DestroyWith {
  void operator()(auto* object) const noexcept { destroy(object); }
};
/// An object of librdkafka's.
template <class T, auto destroy>
using KafkaOwned = std::unique_ptr<T, DestroyWith<destroy>>;
using KafkaQueue = KafkaOwned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using KafkaMessage = KafkaOwned<rd_kafka_message_t, rd_kafka_message_destroy>;
using KafkaConfiguration = KafkaOwned<rd_kafka_conf_t, rd_kafka_conf_destroy>;

/// `defaults`, overridden by the cluster's settings and then by `own`. It throws `std::invalid_argument` if
/// librdkafka does not take one of them.
KafkaConfiguration configure_kafka(const kafka::Settings& defaults, const kafka::Cluster& cluster,
                                   const kafka::Settings& own);
/// The value of a setting that is a number.
std::size_t kafka_setting(const rd_kafka_conf_t& configuration, const char* name);

/// What the threads of a Kafka source and sink share: librdkafka's handle, its errors and its state.
class KafkaClient {
 public:
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;
  virtual ~KafkaClient() = default;

  /// Serves librdkafka until it is stopped, also after a failure, as until then a stage may use the handle.
  void run() noexcept;
  /// For any thread.
  void stop(const std::exception_ptr& cause, Duration within = {}) noexcept;
  /// Makes the `serve` that is under way, or else the next, return. For any thread.
  void interrupt() noexcept;

 protected:
  explicit KafkaClient(StateReporter reporter) : reporter_(std::move(reporter)) {}

  /// Makes the handle. Its callbacks get this object as their last argument.
  void open(rd_kafka_type_t type, KafkaConfiguration configuration);
  [[nodiscard]] rd_kafka_t* handle() const { return handle_.get(); }
  /// The queue of its events.
  [[nodiscard]] rd_kafka_queue_t* events() const { return events_.get(); }
  [[nodiscard]] bool stopped() const { return stop_time_.has_come(); }
  /// After a fatal error librdkafka refuses every call, with a code that does not tell why. For any thread.
  void throw_any_fatal_error() const;

  // These are called on the client's thread.
  /// Handles what librdkafka has to tell, for a moment.
  virtual void serve() = 0;
  /// The last use of the handle. Returns false if librdkafka still waits for a broker.
  virtual bool close() noexcept = 0;
  /// Told once: of the first failure, or else of null at the end.
  virtual void ended(const std::exception_ptr& failure) noexcept = 0;

  /// Throws an error that would only come again. It reports the others, which librdkafka retries.
  void handle_error(rd_kafka_resp_err_t error, const std::string& reason);
  /// Calls `f`, and makes what it throws the client's failure. No exception may pass through librdkafka.
  void guarded(auto f) noexcept {
    try {
      f();
    } catch (...) {
      fail(std::current_exception());
    }
  }
  void fail(const std::exception_ptr& error) noexcept;
  [[nodiscard]] bool failed() const { return failure_ != nullptr; }

  StateReporter reporter_;
  bool is_reachable_ = false;  // a broker has answered since all were last down

 private:
  static void destroy(rd_kafka_t* handle) {
    rd_kafka_destroy_flags(handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
  }
  void probe();
  void abandon() noexcept;

  KafkaOwned<rd_kafka_t, destroy> handle_;
  std::mutex events_mutex_;  // between `interrupt` and the end of the queue
  KafkaQueue events_;
  StopTime stop_time_;
  std::exception_ptr failure_;
  std::string last_error_;
  int probe_milliseconds_ = 100;
};

}  // namespace penstock::detail
