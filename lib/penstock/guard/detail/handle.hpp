#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace penstock {
class Engine;
}

namespace penstock::detail {

class Keeper;
struct DeviceNews;

/// A resource and the hooks of its `GuardOptions`, without their type.
struct AnyResource {
  std::shared_ptr<void> object;
  std::function<void()> prepare;
  std::function<void()> recover;
  std::function<void()> interrupt;
  std::function<void()> idle;
  std::function<void()> wake;
  std::function<void()> finish;
};

/// Starts a keeper, and retires it when it goes. A guard's copies and its streams share one.
class KeeperHandle {
 public:
  static std::shared_ptr<KeeperHandle> start(Engine& engine, AnyResource resource, std::size_t capacity,
                                             std::shared_ptr<DeviceNews> news);
  KeeperHandle(std::shared_ptr<Keeper> keeper, std::shared_ptr<DeviceNews> news);
  KeeperHandle(const KeeperHandle&) = delete;
  KeeperHandle& operator=(const KeeperHandle&) = delete;
  ~KeeperHandle();

  [[nodiscard]] const std::shared_ptr<Keeper>& keeper() const { return keeper_; }
  /// Throws unless the resource is a device.
  [[nodiscard]] DeviceNews& news() const;

  // As `Keeper` has them. Its header is kept out of users' programs, for their compile time.
  std::size_t cancel_queued() const;
  void close() const;

 private:
  std::shared_ptr<Keeper> keeper_;
  std::shared_ptr<DeviceNews> news_;
};

}  // namespace penstock::detail
