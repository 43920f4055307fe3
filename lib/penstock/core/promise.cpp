#include <penstock/core/promise.hpp>

#include <penstock/core/errors.hpp>

namespace penstock::detail {

namespace {

/// The work behind a future that follows one with none behind it. Its callback keeps it alive.
struct Follower final : Producer {
  explicit Follower(AnyPromise own) : promise(std::move(own)) {}

  void cancel() override {
    if (promise.fail(failure<Cancelled>("the wait for a future was cancelled"))) subscription = {};
  }

  AnyPromise promise;
  Subscription subscription;
};

}  // namespace

AnyPromise::AnyPromise(std::shared_ptr<Outcome> outcome, std::shared_ptr<Run> run)
    : outcome_(std::move(outcome)), run_(std::move(run)) {
  if (outcome_) outcome_->promises.fetch_add(1, std::memory_order_relaxed);
}

AnyPromise::~AnyPromise() {
  if (!outcome_ || outcome_->promises.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (!outcome_->claim()) return;
  if (run_) outcome_->error = run_->cause();
  if (!outcome_->error) outcome_->error = failure<Aborted>("the work ended without a result");
  publish();
}

bool AnyPromise::fail(const std::exception_ptr& error) const {
  if (!outcome_->claim()) return false;
  outcome_->error = error ? error : failure<Error>("a promise was failed with no exception");
  publish();
  return true;
}

void AnyPromise::follow(std::shared_ptr<Outcome> earlier, Callback::Owned settle) const {
  const auto follower = std::make_shared<Follower>(*this);
  produced_by(follower);
  auto callback = Callback::of([follower, call = std::move(settle)] { call->call(); });
  follower->subscription = {std::move(earlier), callback};
  if (callback) callback->call();
}

void AnyPromise::publish() const noexcept {
  if (run_) return run_->publish(outcome_);
  const std::exception_ptr& error = outcome_->error;
  if (error && !holds<Cancelled>(error) && !holds<Aborted>(error)) {
    try {
      outcome_->unread = std::make_shared<UnreadFailure>("a failure was never read: " + describe(error));
    } catch (const std::bad_alloc&) {  // only a line of the log is at stake
    }
  }
  outcome_->publish();
}

}  // namespace penstock::detail
