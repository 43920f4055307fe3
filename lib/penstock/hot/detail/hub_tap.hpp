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
class HubTap : public Listed<HubTap> {
 public:
  HubTap(const HubTap&) = delete;
  HubTap& operator=(const HubTap&) = delete;

  /// Called under the hub's lock.
  virtual void offer(HubPosition position) noexcept = 0;
  virtual void close(const std::exception_ptr& error) noexcept = 0;

  void attach(const Clock& clock);
  void detach();
  void wind_down() const { hub_->wind_down(); }

 protected:
  explicit HubTap(std::shared_ptr<AnyHub> hub) : hub_(std::move(hub)) {}
  ~HubTap() = default;

 private:
  std::shared_ptr<AnyHub> hub_;
};

}  // namespace penstock::detail
