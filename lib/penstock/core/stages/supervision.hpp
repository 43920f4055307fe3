#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/protocol/outlet.hpp>

#include <exception>

namespace penstock::detail {

/// For a catch block outside `push`. Puts what was caught to supervision, and if that says `stop`,
/// fails the stream with it, after which `next` wants nothing and the hook's answer does not count.
PENSTOCK_INLINE inline Directive fail_unless_supervised(auto& next) {
  const std::exception_ptr error = std::current_exception();
  const Directive directive = next.context().supervise(error);
  if (directive == Directive::stop) next.fail(error);
  return directive;
}

/// Emits `make()`, which downstream wants, or nothing if that throws and supervision says to go on.
PENSTOCK_INLINE inline void push_supervised(auto& next, auto make) {
  try {
    push_wanted(next, make());
  } catch (...) {
    fail_unless_supervised(next);
  }
}

/// For the `start` of a stage that could not go on after a throw. Throws if the stage is supervised.
void refuse_supervision(const Context& context, const char* reason);

}  // namespace penstock::detail
