#include <penstock/core/protocol/hosted_chain.hpp>

#include <penstock/core/scheduler/island.hpp>

namespace penstock::detail {

bool has_gone(std::weak_ptr<Remains>& remains, const Context& context) {
  const std::shared_ptr<Remains> alive = remains.lock();
  alive ? void(alive->waker = context.waker()) : remains.reset();
  return !alive;
}

std::shared_ptr<Remains> HostedChain::remains() {
  if (!remains_)
    remains_ = std::make_shared<Remains>(host_stage_ != nullptr ? host_stage_->remains()
                                         : outer_ != nullptr    ? outer_->remains()
                                                                : nullptr);
  return remains_;
}

void HostedChain::attach(const Context& context, Drain own_drain) {
  host_stage_ = &context;
  outer_ = &context.chain();
  island = outer_->island;
  run = outer_->run;
  budget = outer_->budget;
  time = outer_->time;
  depth = static_cast<std::uint16_t>(outer_->depth + 1);
  drain = own_drain.within(context.drain());
  entrances = 0;
  plain = woken_ = true;
  cut_short = bounded = upstream_outlasts = false;
  demand_ = Ack::pause;
  island->hosted.add(*this);
}

void HostedChain::begin_detaching() {
  if (std::exchange(host_stage_, nullptr) == nullptr) return;
  if (!ended) cause = outer_->cause;
  island->hosted.remove(*this);
  outer_ = nullptr;
}

void HostedChain::detach() {
  forget_wakers();
  if (remains_) left_behind_ = std::exchange(remains_, nullptr);
  if (cause || failure_) cause = failure_ = nullptr;
  gate = nullptr;
  ended = false;
}

Ack HostedChain::consumer_threw() noexcept {
  thrown_ = std::current_exception();
  if (!attended) wake();
  return Ack::pause;
}

Ack HostedChain::consumer_stopped() noexcept {
  cause = outer_->cause;
  return Ack::stop;
}

bool Entry::enter_hosts(Chain& chain) noexcept {
  for (Chain* at = &chain; !at->attended; at = at->host()) {
    LinkBase* const gate = static_cast<HostedChain*>(at)->gate;
    if (gate == nullptr || !admits(*gate, gate->chain())) return false;
  }
  leave_hosts(chain);
  return true;
}

// It flips their bits, and so serves to set them too.
void Entry::leave_hosts(Chain& chain) noexcept {
  for (Chain* at = &chain; !at->attended; at = at->host())
    at->host()->active ^= static_cast<HostedChain*>(at)->gate->bit();
}

void HostedChain::rethrow() { std::rethrow_exception(std::exchange(thrown_, nullptr)); }

}  // namespace penstock::detail
