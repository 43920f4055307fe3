#include <penstock/guard/detail/task_results.hpp>

#include <string>

namespace penstock::detail {

AnyTaskResults::AnyTaskResults(Duration stall) : stall_(stall) {}
AnyTaskResults::~AnyTaskResults() = default;

void AnyTaskResults::open(const Context& context, std::weak_ptr<Producer> guard, bool outlives_failures) {
  lease_ = context.lease();
  guard_ = std::move(guard);
  outlives_failures_ = outlives_failures;
  needed_.emplace(lease_.run(), weak_from_this());
}

void AnyTaskResults::cancel() {
  if (!stop_.stop_requested()) cancelled_ = true;
  halted_ = true;
  stop_.request_stop();
}

bool AnyTaskResults::begin_task() {
  refusal_ = nullptr;
  performing_.store(true, std::memory_order_relaxed);
  return !halted_ && !lease_.run()->cause();
}

void AnyTaskResults::task_ended(bool failed) {
  if (failed && !outlives_failures_) halted_ = true;
  performing_.store(false, std::memory_order_relaxed);
  unfinished_.fetch_sub(1, std::memory_order_relaxed);
}

// A stream that has failed or been cancelled is about to withdraw the tasks that are queued.
void AnyTaskResults::add_needs(Needs& needs) {
  if (performing_ || (unfinished_ > 0 && !halted_ && !lease_.run()->cause())) needs.push_back(guard_.lock());
}

void AnyTaskResults::check_nothing_was_refused() const {
  if (refusal_) std::rethrow_exception(refusal_);
}

void AnyTaskResults::refuse_if_stopped() {
  if (!refusal_ && stop_.stop_requested()) {
    refusal_ = cancelled_ ? failure<Cancelled>("the task's stream wants no more elements")
                          : failure<Aborted>("the guard was closed while the task was emitting");
  }
  check_nothing_was_refused();
}

void AnyTaskResults::await(const Future<Offer>& answer) {
  if (!answer.ready()) {
    const std::stop_callback withdraw{stop_.get_token(), [&] { answer.cancel(); }};
    if (!answer.wait_for(stall_)) answer.cancel();
  }
  if (!answer.error() && answer.get() == Offer::accepted) return;
  refuse_if_stopped();
  const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(stall_).count();
  refusal_ = std::make_exception_ptr(
      BufferOverflow{"a task of a guard could not emit: its stream took none of the waiting elements for " +
                     std::to_string(waited) + " ms (raise buffer or stall)"});
  check_nothing_was_refused();
}

}  // namespace penstock::detail
