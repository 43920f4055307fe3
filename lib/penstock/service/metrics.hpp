#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace penstock {

/// The program's own counters and gauges. Any thread may call anything.
///
/// A name must be one that `promtool check metrics` accepts; any other is a `std::invalid_argument` that says
/// why. A counter's name gets `_total` if it lacks that. Asking again for a name and labels gives the same
/// counter or gauge. There may be 100,000 of them.
class Metrics {
 public:
  using Labels = std::map<std::string, std::string>;

  /// A number that only rises. Copies share it.
  class Counter {
   public:
    /// `amount` must not be negative.
    void add(double amount = 1) const;

   private:
    friend Metrics;
    std::shared_ptr<std::atomic<double>> value_;
    explicit Counter(std::shared_ptr<std::atomic<double>> value) : value_(std::move(value)) {}
  };

  /// A number that rises and falls. Copies share it.
  class Gauge {
   public:
    void set(double value) const { value_->store(value, std::memory_order_relaxed); }
    void add(double amount) const { value_->fetch_add(amount, std::memory_order_relaxed); }

   private:
    friend Metrics;
    std::shared_ptr<std::atomic<double>> value_;
    explicit Gauge(std::shared_ptr<std::atomic<double>> value) : value_(std::move(value)) {}
  };

  [[nodiscard]] Counter counter(const std::string& name, const std::string& help, const Labels& labels = {});
  [[nodiscard]] Gauge gauge(const std::string& name, const std::string& help, const Labels& labels = {});

  /// A counter that is kept elsewhere. `read` is called for each scrape, on the server's thread. If it
  /// throws, that scrape leaves the counter out. It replaces an earlier function of this name and labels.
  void counter_from(const std::string& name, const std::string& help, std::function<double()> read,
                    const Labels& labels = {});
  /// The same for a gauge.
  void gauge_from(const std::string& name, const std::string& help, std::function<double()> read,
                  const Labels& labels = {});

  /// All of them, in Prometheus's text format.
  [[nodiscard]] std::string to_prometheus() const;

 private:
  using Value = std::shared_ptr<std::atomic<double>>;
  struct Series {
    Labels labels;
    Value value;  // null if it is read by a function
    std::function<double()> read;
  };
  struct Family {
    std::string help;
    std::map<std::string, Series> series;  // by their labels, as Prometheus sees those
  };

  Value add(bool is_counter, std::string name, const std::string& help, const Labels& labels,
            std::function<double()> read);

  mutable std::mutex mutex_;
  std::map<std::string, Family> families_;
  std::size_t series_ = 0;
};

}  // namespace penstock
