#include <penstock/guard/reservation.hpp>

#include <utility>

namespace penstock::detail {
namespace {

/// A chain of its own, since the task's stage may not be asked anything for a long time.
class Lapse {
 public:
  Lapse(std::shared_ptr<Keeper> keeper, std::weak_ptr<GuardTask> task)
      : keeper_(std::move(keeper)), task_(std::move(task)) {}

  void start(Chain& chain) noexcept { chain_ = &chain; }
  static void close(const std::exception_ptr& /*error*/) noexcept {}

  Ack ready() noexcept {
    if (!std::exchange(stepped_back_, true)) {
      chain_->wake();  // to the back of the island's queue
      return Ack::pause;
    }
    if (const auto task = task_.lock()) keeper_->end_reservation(*task);
    chain_->ended = true;
    return Ack::stop;
  }

 private:
  std::shared_ptr<Keeper> keeper_;
  std::weak_ptr<GuardTask> task_;
  Chain* chain_ = nullptr;
  bool stepped_back_ = false;
};

}  // namespace

void reserve_for_first_turn(Materializer& materializer, const std::shared_ptr<Keeper>& keeper,
                            const std::shared_ptr<GuardTask>& task) {
  materializer.drive(Seam<void>{Lapse{keeper, task}});
  keeper->reserve(task);
}

}  // namespace penstock::detail
