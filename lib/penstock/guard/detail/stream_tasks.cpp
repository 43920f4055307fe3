#include <penstock/guard/detail/stream_tasks.hpp>

#include <penstock/guard/detail/loop.hpp>

#include <utility>

namespace penstock::detail {
namespace {

/// Gives up a task's place if it has not been posted once the chains of its island have had their first
/// turn: it had no demand, or its source waits behind another, and must not hold the guard up.
/// This is a chain of its own, since the task's stage may not be asked anything for a long time.
class Lapse {
 public:
  Lapse(std::shared_ptr<GuardLoop> loop, std::weak_ptr<GuardTask> task)
      : loop_(std::move(loop)), task_(std::move(task)) {}

  void start(Chain& chain) noexcept { chain_ = &chain; }
  static void close(const std::exception_ptr& /*error*/) noexcept {}

  Ack ready() noexcept {
    if (!std::exchange(stepped_back_, true)) {
      chain_->wake();  // to the back of the island's queue
      return Ack::pause;
    }
    if (const auto task = task_.lock()) loop_->end_reservation(*task);
    chain_->ended = true;
    return Ack::stop;
  }

 private:
  std::shared_ptr<GuardLoop> loop_;
  std::weak_ptr<GuardTask> task_;
  Chain* chain_ = nullptr;
  bool stepped_back_ = false;
};

}  // namespace

AnyStreamTasks::AnyStreamTasks(std::shared_ptr<GuardHandle> guard, std::shared_ptr<AnyTaskResults> results)
    : guard_(std::move(guard)), results_(std::move(results)) {}

AnyStreamTasks::AnyStreamTasks(AnyStreamTasks&&) noexcept = default;

AnyStreamTasks::~AnyStreamTasks() {
  if (!results_) return;
  results_->cancel();
  while (!tasks_.empty()) guard_->loop()->withdraw(*tasks_.pop());
}

void AnyStreamTasks::start(const Context& context, bool outlives_failures) {
  results_->open(context, guard_->loop(), outlives_failures);
}

bool AnyStreamTasks::guard_closed() const { return guard_->loop()->closed(); }

void AnyStreamTasks::reserve(Materializer& materializer, std::shared_ptr<GuardTask> task) {
  materializer.drive(Seam<void>{Lapse{guard_->loop(), task}});
  tasks_.push(std::move(task));
  guard_->loop()->reserve(tasks_.back());
}

std::shared_ptr<GuardTask> AnyStreamTasks::take_spare() {
  return tasks_.size() > open_ ? tasks_.pop() : nullptr;
}

void AnyStreamTasks::open_newest(std::shared_ptr<GuardTask> task) {
  tasks_.push(std::move(task));
  ++open_;
  results_->task_posted();
  guard_->loop()->post(tasks_.back());
}

}  // namespace penstock::detail
