#include <penstock/guard/detail/poll.hpp>

#include <penstock/core/log.hpp>
#include <penstock/guard/detail/device_news.hpp>

#include <algorithm>
#include <string>

namespace penstock::detail {
namespace {

PollOptions checked(PollOptions options) {
  require(options.every > Duration::zero(), "a poll needs `every` above zero");
  require(options.backoff > Duration::zero(), "a poll needs `backoff` above zero");
  require(options.max_backoff >= options.backoff, "a poll needs `max_backoff` of at least `backoff`");
  return options;
}

}  // namespace

PollSchedule::PollSchedule(PollOptions options)
    : options_(checked(std::move(options))), backoff_(options_.backoff, options_.max_backoff, 0) {}

void PollSchedule::start(const Context& context, std::shared_ptr<GuardHandle> guard) {
  due_ = context.now();
  if (!guard->is_device()) return;
  device_ = std::move(guard);
  device_->news().reconnections.watch(this, context.passive_waker());
}

void PollSchedule::end() {
  if (device_) device_->news().reconnections.forget(this);
}

bool PollSchedule::begin_poll(Context& context) {
  const std::uint64_t reconnections = device_ ? device_->news().reconnections.count() : 0;
  if (failures_ > 0 && reconnections != reconnections_) {
    due_ = context.now();
    waits_ = 0;
  }
  reconnections_ = reconnections;
  return context.reached(due_);
}

void PollSchedule::poll_ended(const Context& context, const std::exception_ptr& failure) {
  const TimePoint now = context.now();
  const Duration late = now - due_;
  due_ = later(due_ + (late - late % options_.every), options_.every);

  const std::size_t earlier = std::exchange(failures_, failure ? failures_ + 1 : 0);
  if (failure) due_ = std::max(due_, later(now, backoff_.wait(waits_)));
  waits_ = failure ? waits_ + 1 : 0;

  const auto missed = static_cast<std::size_t>(late / options_.every);
  if (options_.on_miss) {
    if (failure || missed > 0) options_.on_miss({failure, failures_, missed, due_ - now});
  } else if (failures_ == 1) {
    log_message(context.name() + " failed, and backs off: " + describe(failure));
  } else if (!failure && earlier > 0) {
    log_message(context.name() + " works again, after " + std::to_string(earlier) + " failed");
  }
}

}  // namespace penstock::detail
