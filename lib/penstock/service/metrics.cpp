#include <penstock/service/metrics.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/inspect/detail/exposition.hpp>
#include <penstock/inspect/detail/text.hpp>
#include <penstock/service/detail/metric_names.hpp>

#include <stdexcept>

namespace penstock {
namespace {

constexpr std::size_t most_series = 100'000;

}  // namespace

void Metrics::Counter::add(double amount) const {
  require(amount >= 0, "a counter can only rise (use a gauge)");
  value_->fetch_add(amount, std::memory_order_relaxed);
}

Metrics::Counter Metrics::counter(const std::string& name, const std::string& help, const Labels& labels) {
  return Counter{add(true, name, help, labels, nullptr)};
}

Metrics::Gauge Metrics::gauge(const std::string& name, const std::string& help, const Labels& labels) {
  return Gauge{add(false, name, help, labels, nullptr)};
}

void Metrics::counter_from(const std::string& name, const std::string& help, std::function<double()> read,
                           const Labels& labels) {
  require(read != nullptr, "counter_from needs a function");
  add(true, name, help, labels, std::move(read));
}

void Metrics::gauge_from(const std::string& name, const std::string& help, std::function<double()> read,
                         const Labels& labels) {
  require(read != nullptr, "gauge_from needs a function");
  add(false, name, help, labels, std::move(read));
}

Metrics::Value Metrics::add(bool is_counter, std::string name, const std::string& help, const Labels& labels,
                            std::function<double()> read) {
  using detail::survey::for_prometheus;
  if (is_counter && !name.ends_with("_total")) name += "_total";
  const auto refuse_for = [&](const std::string& fault) {
    if (!fault.empty()) throw std::invalid_argument{"the metric \"" + name + "\" is refused: " + fault};
  };
  refuse_for(detail::fault_of_metric(name, is_counter));
  if (for_prometheus(help).find_first_not_of(' ') == std::string::npos) refuse_for("it needs a text of help");
  std::string key;
  for (const auto& [label, text] : labels) {
    refuse_for(detail::fault_of_label(label));
    if (!text.empty()) key += label + '"' + for_prometheus(text) + '"';  // an empty label counts as absent
  }

  const std::lock_guard lock{mutex_};
  auto& all = families_.try_emplace(name, Family{help, {}}).first->second.series;
  if (!all.contains(key)) {
    if (series_ == most_series) refuse_for("there are 100,000 already (does a label take endless values?)");
    all[key] = {labels, read ? nullptr : std::make_shared<std::atomic<double>>(0), nullptr};
    ++series_;
  }
  Series& series = all[key];
  if ((series.value == nullptr) != (read != nullptr))
    refuse_for("it cannot be both kept here and read by a function");
  series.read.swap(read);
  return series.value;
}

std::string Metrics::to_prometheus() const {
  std::unique_lock lock{mutex_};
  const auto families = families_;
  lock.unlock();

  detail::survey::Exposition out;
  for (const auto& [name, family] : families) {
    out.declare(name, name.ends_with("_total") ? "counter" : "gauge", family.help);
    for (const auto& [key, series] : family.series) {
      try {
        out.sample({series.labels.begin(), series.labels.end()},
                   series.read ? series.read() : series.value->load(std::memory_order_relaxed));
      } catch (...) {
        detail::log_exception("the metric " + name + " cannot be read: ");
      }
    }
  }
  return out.text();
}

}  // namespace penstock
