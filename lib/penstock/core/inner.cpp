#include <penstock/core/inner.hpp>

namespace penstock::detail {

Ack InnerChain::consumer_threw() noexcept {
  thrown_ = std::current_exception();
  return Ack::pause;
}

Ack InnerChain::consumer_stopped() noexcept {
  cause = outer_->cause;
  return Ack::stop;
}

void InnerChain::rethrow() { std::rethrow_exception(std::exchange(thrown_, nullptr)); }

void InnerChain::forget_failures() noexcept { cause = failure_ = nullptr; }

}  // namespace penstock::detail
