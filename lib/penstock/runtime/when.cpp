#include <penstock/runtime/when.hpp>

#include <atomic>
#include <mutex>

namespace penstock::detail {
namespace {

/// Counts outcomes as they become ready. Their callbacks keep it alive.
class Quorum final : public Producer {
 public:
  Quorum(std::size_t needed, Outcomes outcomes) : needed_(needed), outcomes_(std::move(outcomes)) {}

  static Future<std::size_t> watch(const std::shared_ptr<Quorum>& self) {
    self->promise_.produced_by(self);
    if (self->needed_ == 0) self->promise_.set(0U);
    std::vector<Subscription> subscriptions;
    for (std::size_t index = 0; index < self->outcomes_.size() && self->arrived_ < self->needed_; ++index) {
      auto arrival = Callback::of([self, index] { self->arrive(index); });
      subscriptions.emplace_back(self->outcomes_[index], arrival);
      if (arrival) arrival->call();
    }
    const std::lock_guard lock{self->mutex_};
    if (self->arrived_ < self->needed_) self->subscriptions_.swap(subscriptions);
    return self->promise_.future();
  }

  void cancel() override {
    bool endless = false;  // one has no work behind it, so cancelling will not end it
    for (const auto& outcome : outcomes_) {
      const auto producer = outcome->producer.lock();
      if (outcome->ready()) continue;
      if (producer) Trampoline::call([producer] { producer->cancel(); });
      endless = endless || !producer;
    }
    if (!endless) return;
    leave();
    promise_.fail(failure<Cancelled>("the wait for several futures was cancelled"));
  }

  void add_needs(Needs& needs) override {
    if (needed_ != outcomes_.size()) return;
    for (const auto& outcome : outcomes_) {
      if (!outcome->ready()) needs.push_back(outcome->producer.lock());
    }
  }

 private:
  void arrive(std::size_t index) {
    if (++arrived_ != needed_) return;
    leave();
    promise_.set(index);
  }

  // Or a future that is raced again and again would gather callbacks for as long as it lives.
  void leave() {
    std::vector<Subscription> withdrawn;  // once the lock is free
    const std::lock_guard lock{mutex_};
    withdrawn.swap(subscriptions_);
  }

  std::size_t needed_;
  Outcomes outcomes_;
  std::atomic<std::size_t> arrived_{0};
  Promise<std::size_t> promise_;
  std::mutex mutex_;
  std::vector<Subscription> subscriptions_;
};

}  // namespace

Future<std::size_t> when_ready(std::size_t needed, Outcomes outcomes) {
  return Quorum::watch(std::make_shared<Quorum>(needed, std::move(outcomes)));
}

}  // namespace penstock::detail
