#pragma once

#include <penstock/core/label.hpp>

#include <cstddef>
#include <functional>
#include <memory>

namespace penstock {
class Engine;
}

namespace penstock::detail {

class GuardLoop;
struct ActorHost;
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
  std::function<void()> hurry;
};

/// Starts a loop, and retires it when it goes. A guard's copies and its streams share one.
class GuardHandle {
 public:
  static std::shared_ptr<GuardHandle> start(Engine& engine, AnyResource resource, std::size_t capacity,
                                            std::shared_ptr<DeviceNews> news, const Where& where);
  GuardHandle(std::shared_ptr<GuardLoop> loop, std::shared_ptr<DeviceNews> news,
              std::weak_ptr<ActorHost> host);
  GuardHandle(const GuardHandle&) = delete;
  GuardHandle& operator=(const GuardHandle&) = delete;
  ~GuardHandle();

  [[nodiscard]] const std::shared_ptr<GuardLoop>& loop() const { return loop_; }
  [[nodiscard]] const std::weak_ptr<ActorHost>& host() const { return host_; }
  [[nodiscard]] bool is_device() const { return news_ != nullptr; }
  /// Throws unless the resource is a device.
  [[nodiscard]] DeviceNews& news() const;

  // As `GuardLoop` has them. Its header is kept out of users' programs, for their compile time.
  std::size_t cancel_queued() const;
  void close() const;

 private:
  std::shared_ptr<GuardLoop> loop_;
  std::shared_ptr<DeviceNews> news_;
  std::weak_ptr<ActorHost> host_;
};

}  // namespace penstock::detail
