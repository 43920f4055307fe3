#pragma once

#include <penstock/core/stage.hpp>
#include <penstock/remote/detail/dispatcher.hpp>

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <utility>

namespace penstock::remote::detail {

/// The stage of `Node::spread`.
template <class In, class Out>
class Spread : public Stage<In, Out> {
 public:
  /// Empty if elements go wherever there is room.
  using HashOfKey = std::function<std::size_t(const In&)>;

  Spread(SpreadPlan plan, HashOfKey hash) : dispatcher_(std::move(plan)), hash_(std::move(hash)) {}

  void start(Context& context) { dispatcher_.start(context); }
  void end(const std::exception_ptr& cause) { dispatcher_.stop(cause); }
  [[nodiscard]] bool holding() const { return !dispatcher_.done() || !results_.empty(); }

  Ack push(const In& element, auto& next) {
    std::string bytes = dispatcher_.blank();
    write(bytes, element);
    dispatcher_.add(std::move(bytes), hash_ ? std::optional{hash_(element)} : std::nullopt);
    try {
      dispatcher_.advance();
    } catch (...) {
      return next.fail(std::current_exception());  // not this element's fault, so not for supervision to skip
    }
    return room();
  }

  Ack ready(auto& next) {
    asked_ = asked_ || next.wants();
    if (!asked_) return Ack::pause;
    dispatcher_.counts() ? emit_matched(next) : emit_as_they_come(next);
    dispatcher_.advance();
    return room();
  }

  void complete(auto& /*next*/) { dispatcher_.close(); }
  void fail(const std::exception_ptr& /*passed on after the results*/, auto& /*next*/) {
    dispatcher_.close();
  }

 private:
  [[nodiscard]] Ack room() const { return dispatcher_.has_room(emitted_) ? Ack::more : Ack::pause; }

  void emit_matched(auto& next) {
    for (Dispatcher::Worker& worker : dispatcher_.workers) {
      while (worker.results.has_element()) {
        const std::uint64_t number = dispatcher_.settle(worker);
        results_.emplace(dispatcher_.ordered() ? number : arrived_++, worker.results.read<Out>());
      }
    }
    for (; next.wants() && !results_.empty() && results_.begin()->first == emitted_; ++emitted_) {
      next.push(std::move(results_.extract(results_.begin()).mapped()));
    }
  }

  void emit_as_they_come(auto& next) {
    auto& workers = dispatcher_.workers;
    for (Dispatcher::Worker& worker : workers) worker.results.emit<Out>(next);
    if (!workers.empty()) workers.splice(workers.end(), workers, workers.begin());  // none is always first
  }

  Dispatcher dispatcher_;
  HashOfKey hash_;
  std::pmr::map<std::uint64_t, Out> results_{dispatcher_.pool()};  // by their place in the output
  std::uint64_t arrived_ = 0;
  std::uint64_t emitted_ = 0;
  bool asked_ = false;
};

}  // namespace penstock::remote::detail
