#pragma once

#include <penstock/io/descriptor.hpp>

#include <functional>
#include <mutex>
#include <unordered_map>

namespace penstock::detail {

/// Tells when descriptors fail, or are closed both ways. Asio could, but it would also wake its thread
/// for every packet that they receive. Any thread may call.
class HangUps {
 public:
  HangUps();

  /// Is readable while there is something to `report`.
  [[nodiscard]] int descriptor() const { return epoll_.get(); }

  /// Has `report` call `hung_up` once.
  void watch(int descriptor, std::function<void()> hung_up);
  /// Must come before the descriptor is closed.
  void forget(int descriptor);
  void report();

 private:
  Descriptor epoll_;
  std::mutex mutex_;
  std::unordered_map<int, std::function<void()>> watched_;
};

}  // namespace penstock::detail
