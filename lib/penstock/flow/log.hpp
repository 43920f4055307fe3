#pragma once

#include <penstock/core/log.hpp>
#include <penstock/core/operator.hpp>

#include <exception>
#include <functional>
#include <ostream>
#include <string>

namespace penstock::detail {

/// What `write` writes.
std::string written_by(const std::function<void(std::ostream&)>& write);

template <class In, class F>
struct LogEvents : Stage<In, In> {
  static constexpr bool stateless = true;

  std::string name;
  F extract;
  bool upstream_ended = false;

  Ack push(In&& element, auto& next) {
    const auto write = [&](std::ostream& out) { out << std::invoke(extract, std::as_const(element)); };
    say("element: " + written_by(write));
    return next.push(std::move(element));
  }
  void complete(auto& /*next*/) {
    upstream_ended = true;
    say("upstream completed");
  }
  void fail(const std::exception_ptr& error, auto& /*next*/) {
    upstream_ended = true;
    say("upstream failed: " + describe(error));
  }
  void end(const std::exception_ptr& cause) {
    if (!upstream_ended) say(cause ? "cancelled: " + describe(cause) : "cancelled");
  }

  void say(const std::string& event) const { log_message('[' + name + "] " + event); }
};

template <class In, bool Aloud, class F>
auto needs(Generic<LogEvents, F>* /*stage*/) {
  PENSTOCK_NEED_FUNCTION("flow::log", "the function", "(element)", F, const In&)
  PENSTOCK_NEED(
      "flow::log: what it is to write has no operator<<; pass a function that returns something printable",
      requires(std::ostream& out, F& f, const In& element) { out << std::invoke(f, element); })
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::flow {

/// Logs each element, or `extract(element)`, as `<<` writes it, and how the stream ends. The lines go
/// to standard error, or where `set_log_handler` says; unlike in Pekko, no level hides them.
///
///     source::iota(1, 3) | flow::log("numbers")   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          log
template <std::move_constructible F = std::identity>
auto log(std::string name, F extract = {}, Where where = Where::current()) {
  return make<detail::LogEvents, F>({"flow::log", where}, std::move(name), std::move(extract));
}

}  // namespace penstock::flow
