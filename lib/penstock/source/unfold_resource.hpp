#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/held_resource.hpp>
#include <penstock/core/stages/optional.hpp>
#include <penstock/core/stages/supervision.hpp>

#include <exception>

namespace penstock::detail {

template <class Open, class Read, class Close>
struct UnfoldResource : Stage<void, typename ResultOf<Read, ResultOf<Open>&>::value_type> {
  HeldResource<Open, Close> held;
  Read read;

  UnfoldResource(Open open, Read read_one, Close close)
      : held(std::move(open), std::move(close)), read(std::move(read_one)) {}

  Ack ready(auto& next) {
    if (!next.wants()) return Ack::pause;
    auto& resource = held.get();
    try {
      if (auto element = std::invoke(read, resource)) return next.push(std::move(*element));
    } catch (...) {
      if (fail_unless_supervised(next) == Directive::restart) held.close();
      next.context().wake();
      return Ack::pause;
    }
    held.close();
    return Ack::stop;
  }

  void end(const std::exception_ptr& /*cause*/) { held.close_if_open(); }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Calls `open()` at the first demand, and emits what `read(resource)` returns in a `std::optional`.
/// `close(resource)` is called exactly once for each `open` that returned, however the stream ends.
/// What it throws fails the stream, or is logged if that has already failed or been cancelled.
/// Supervision covers `read`; a restart closes and opens again. All three run in the stream's actor,
/// so they should not block for long.
///
///     source::unfold_resource([] { return std::istringstream{"4 5"}; },
///                             [](auto& in) { int x = 0; return in >> x ? std::optional{x} : std::nullopt; },
///                             [](auto& in) { in.str(""); })   // 4 5
///
/// Emits          the next element, on demand
/// Completes      when `read` returns nothing, after `close`
/// Holds          the resource
/// Pekko          Source.unfoldResource
/// Rx             using
template <std::move_constructible Open, std::move_constructible Read, std::move_constructible Close>
auto unfold_resource(Open open, Read read, Close close, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(Open)
  PENSTOCK_NEED_RESOURCE("source::unfold_resource", Open, Close)
  PENSTOCK_NEED_FUNCTION("source::unfold_resource", "`read`", "(resource&)", Read, detail::ResultOf<Open>&)
  PENSTOCK_NEED("source::unfold_resource: `read` must return a std::optional",
                detail::OptionalElement<detail::ResultOf<Read, detail::ResultOf<Open>&>>)
  return make<detail::UnfoldResource<Open, Read, Close>>({"source::unfold_resource", where}, std::move(open),
                                                         std::move(read), std::move(close));
}

}  // namespace penstock::source
