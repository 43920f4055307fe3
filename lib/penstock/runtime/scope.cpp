#include <penstock/runtime/scope.hpp>

#include <penstock/core/log.hpp>
#include <penstock/core/scheduler/waiting.hpp>

#include <chrono>
#include <list>
#include <mutex>
#include <optional>

namespace penstock {

class Scope::Members final : public detail::Producer, public std::enable_shared_from_this<Members> {
 public:
  void add(detail::Outcome& member) {
    std::unique_lock lock{mutex_};
    const auto place = producers_.insert(producers_.end(), member.producer);
    const bool too_late = cancelled_;
    lock.unlock();
    if (!member.subscribe([self = shared_from_this(), place] { self->remove(place); })) return remove(place);
    if (too_late) cancel(member.producer);
  }

  void cancel() override {
    std::unique_lock lock{mutex_};
    cancelled_ = true;
    const Producers all = producers_;
    lock.unlock();
    for (const auto& producer : all) cancel(producer);
  }

  void add_needs(Needs& needs) override {
    const std::lock_guard lock{mutex_};
    needs.reserve(needs.size() + producers_.size());
    for (const auto& producer : producers_) needs.push_back(producer.lock());
  }

  Future<void> done() {
    const std::lock_guard lock{mutex_};
    if (producers_.empty()) {
      const Promise<void> already;
      already.set();
      return already.future();
    }
    if (!emptied_) emptied_.emplace().produced_by(weak_from_this());
    return emptied_->future();
  }

 private:
  using Producers = std::list<std::weak_ptr<Producer>>;

  static void cancel(const std::weak_ptr<Producer>& producer) {
    if (const auto alive = producer.lock()) alive->cancel();
  }

  void remove(Producers::iterator place) {
    std::unique_lock lock{mutex_};
    producers_.erase(place);
    if (!producers_.empty()) return;
    const auto emptied = std::exchange(emptied_, std::nullopt);
    lock.unlock();
    if (emptied) emptied->set();
  }

  std::mutex mutex_;
  Producers producers_;
  std::optional<Promise<void>> emptied_;
  bool cancelled_ = false;
};

Scope::Scope(Engine& engine) : engine_(engine), members_(std::make_shared<Members>()) {}

Scope::~Scope() {
  cancel();
  try {
    // A stage's thread may be the one that the work needs, so there the wait has a limit.
    if (!detail::in_a_stage() || !done().wait_for(std::chrono::seconds{1})) join();
  } catch (...) {
    detail::log_message("a Scope was destroyed before its work had ended (co_await its done() first): " +
                        describe(std::current_exception()));
  }
}

void Scope::cancel() { members_->cancel(); }

Future<void> Scope::done() const { return members_->done(); }

void Scope::add(const std::shared_ptr<detail::Outcome>& member) { members_->add(*member); }

}  // namespace penstock
