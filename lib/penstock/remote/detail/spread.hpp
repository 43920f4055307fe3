#pragma once

#include <penstock/core/marks/stage_table.hpp>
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

  /// A mark waits until the results of the elements before it are out, as far as they are counted.
  penstock::detail::Clearance clearance(const penstock::detail::Chain* /*from*/) {
    if (is_idle()) return {};
    return [this, added = dispatcher_.added(), last = std::optional<std::uint64_t>{}]() mutable {
      if (dispatcher_.ordered()) return emitted_ >= added;
      if (!last && dispatcher_.is_past(added)) last = arrived_;
      return last && emitted_ >= *last;
    };
  }
  void copy_mark(const Mark& mark) { dispatcher_.copy_mark(mark); }
  /// Results that have been read may wait here for their turn, and then so does their acknowledgement.
  std::function<void()> acknowledgement() {
    if (!acknowledgement_) {
      acknowledgement_ = dispatcher_.acknowledgement();
      acknowledged_up_to_ = results_.empty() ? 0 : results_.rbegin()->first + 1;
    }
    if (emitted_ < acknowledged_up_to_) return {};
    return both(std::exchange(acknowledgement_, nullptr),
                results_.empty() ? dispatcher_.acknowledgement() : nullptr);
  }

  void persist(Archive& archive) {
    if (!dispatcher_.counts())
      archive.refuse("cannot tell which elements its workers still have (make it ordered or repeatable)");
  }
  bool settled() { return !dispatcher_.is_saved() || is_idle(); }

 private:
  [[nodiscard]] bool is_idle() const { return results_.empty() && dispatcher_.is_past(dispatcher_.added()); }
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
  std::function<void()> acknowledgement_;
  std::uint64_t acknowledged_up_to_ = 0;
};

}  // namespace penstock::remote::detail
