#pragma once

#include <penstock/hot/detail/hub.hpp>

#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace penstock::detail {

/// A subscriber that holds no position, and so holds nobody back: each element is offered to it as it
/// is written.
class HubTap {
 public:
  HubTap(const HubTap&) = delete;
  HubTap& operator=(const HubTap&) = delete;

  /// Called under the hub's lock.
  virtual void offer(HubPosition position) noexcept = 0;

 protected:
  explicit HubTap(std::shared_ptr<AnyHub> hub) : hub_(std::move(hub)) {}
  ~HubTap() = default;

  void attach(const Clock& clock);
  void detach();
  /// Takes the hub's lock, after telling it of a shutdown.
  [[nodiscard]] std::unique_lock<BriefMutex> lock(const Context& context) const;
  /// Under the lock: the hub's ending if it has closed. If not, the stage is woken by the next element.
  std::optional<std::exception_ptr> ending_or_sleep(const Context& context);

 private:
  std::shared_ptr<AnyHub> hub_;
  Sleepers::Place sleep_;
};

}  // namespace penstock::detail
