#include <penstock/core/promise.hpp>

#include <penstock/core/errors.hpp>

namespace penstock::detail {

AnyPromise::AnyPromise(std::shared_ptr<Outcome> outcome, std::shared_ptr<Run> run)
    : outcome_(std::move(outcome)), run_(std::move(run)) {
  if (outcome_) outcome_->promises.fetch_add(1, std::memory_order_relaxed);
}

AnyPromise::~AnyPromise() {
  if (!outcome_ || outcome_->promises.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (!outcome_->claim()) return;
  if (run_) outcome_->error = run_->cause();
  if (!outcome_->error) outcome_->error = std::make_exception_ptr(Aborted{"the work ended without a result"});
  publish();
}

bool AnyPromise::fail(const std::exception_ptr& error) const {
  if (!outcome_->claim()) return false;
  outcome_->error = error ? error : std::make_exception_ptr(Error{"a promise was failed with no exception"});
  publish();
  return true;
}

void AnyPromise::publish() const {
  if (run_) return run_->publish(outcome_);
  const std::exception_ptr& error = outcome_->error;
  if (error && !holds<Cancelled>(error) && !holds<Aborted>(error)) {
    outcome_->unread = std::make_shared<UnreadFailure>("a failure was never read: " + describe(error));
  }
  outcome_->publish();
}

}  // namespace penstock::detail
