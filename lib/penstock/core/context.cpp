#include <penstock/core/context.hpp>

#include <penstock/core/engine/engine.hpp>
#include <penstock/core/engine/island.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>

#include <algorithm>

namespace penstock {

TimePoint Context::now() const { return engine().clock().now(); }

bool Context::reached(TimePoint deadline) {
  Clock& clock = engine().clock();
  const TimePoint time = clock.now();
  if (time >= deadline) return true;
  // An earlier alarm will do, so a deadline that moves with each element costs no more than a look.
  if (alarm_ && alarm_->when > time && alarm_->when <= deadline) return false;
  if (!alarm_) alarm_ = std::make_unique<Alarm>();
  const Alarm old = std::exchange(*alarm_, clock.set(deadline, waker()));
  if (old.when > time) clock.cancel(old);
  return false;
}

void Context::drop_alarm() noexcept {
  engine().clock().cancel(*alarm_);
  alarm_.reset();
}

Directive Context::supervise(const std::exception_ptr& error) const {
  if (!supervised()) return Directive::stop;
  try {
    return attributes_->decider(error);
  } catch (...) {
    log_message("the decider of " + name() + " threw: " + describe(std::current_exception()));
    return Directive::stop;
  }
}

std::string Context::name() const {
  if (!attributes_ || attributes_->name.empty()) return describe(label_);
  const std::string kind = std::string{label_.kind} + " \"" + attributes_->name + '"';
  return describe(Label{kind.c_str(), label_.where});
}

void Context::blame(std::exception_ptr error) noexcept {
  error_ = std::move(error);
  if (error_) chain_->run->note_failure(error_, name());
}

bool Context::told_to_stop(AtShutdown policy) const noexcept {
  policy = std::max(policy, chain_->at_shutdown);
  if (policy == AtShutdown::cut_short) chain_->run->mark_cut_short();
  return policy != AtShutdown::carry_on;
}

void Context::report_throw_from_end() const noexcept {
  log_message(name() + " threw while it was being stopped: " + describe(std::current_exception()));
}

void Context::throw_too_many_pushes(std::size_t limit) {
  throw BufferOverflow{"a stage pushed more than " + std::to_string(limit) +
                       " elements without demand (keep them, and push them from ready())"};
}

std::uint64_t current_actor() {
  const auto* island = detail::Island::current();
  return island != nullptr ? island->actor_number() : 0;
}

}  // namespace penstock
