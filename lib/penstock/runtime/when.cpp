#include <penstock/runtime/when.hpp>

#include <atomic>

namespace penstock::detail {
namespace {

/// Counts outcomes as they become ready. Their callbacks keep it alive.
class Quorum final : public Producer {
 public:
  Quorum(std::size_t needed, Outcomes outcomes) : needed_(needed), outcomes_(std::move(outcomes)) {}

  static Future<std::size_t> watch(const std::shared_ptr<Quorum>& self) {
    self->promise_.produced_by(self);
    if (self->needed_ == 0) self->promise_.set(0U);
    for (std::size_t index = 0; index < self->outcomes_.size() && !self->reached(); ++index) {
      const Arrival arrival{self, index};
      if (!self->outcomes_[index]->subscribe(arrival)) arrival();
    }
    if (self->reached()) self->leave();
    return self->promise_.future();
  }

  void cancel() override { tell_all(&Producer::cancel); }
  void before_waiting() override {
    if (needed_ == outcomes_.size()) tell_all(&Producer::before_waiting);
  }

 private:
  struct Arrival {
    std::shared_ptr<Quorum> quorum;
    std::size_t index;

    void operator()() const {
      if (++quorum->arrived_ != quorum->needed_) return;
      quorum->leave();
      quorum->promise_.set(index);
    }
  };

  [[nodiscard]] bool reached() const { return arrived_ >= needed_; }

  // Or a future that is raced again and again would gather callbacks for as long as it lives.
  void leave() {
    for (const auto& outcome : outcomes_) {
      if (outcome->ready()) continue;
      outcome->unsubscribe([this](const std::function<void()>& callback) {
        const auto* arrival = callback.target<Arrival>();
        return arrival != nullptr && arrival->quorum.get() == this;
      });
    }
  }

  void tell_all(void (Producer::*message)()) {
    for (const auto& outcome : outcomes_) {
      if (outcome->ready()) continue;
      if (const auto producer = outcome->producer.lock()) (*producer.*message)();
    }
  }

  std::size_t needed_;
  Outcomes outcomes_;
  std::atomic<std::size_t> arrived_{0};
  Promise<std::size_t> promise_;
};

}  // namespace

Future<std::size_t> when_ready(std::size_t needed, Outcomes outcomes) {
  return Quorum::watch(std::make_shared<Quorum>(needed, std::move(outcomes)));
}

}  // namespace penstock::detail
