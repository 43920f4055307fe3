#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/count.hpp>
#include <penstock/core/waker.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace penstock::remote {

namespace detail {
class Dispatcher;
}

/// The addresses of the nodes that a flow is spread over. Copies share them, and any thread may add one.
class Workers {
 public:
  explicit Workers(const std::vector<std::string>& addresses = {});

  /// Has a node join, also in the streams that are running. One that they have lost joins them anew.
  void add(const std::string& address) const;
  /// Those that it has now, in the order in which they were last added.
  [[nodiscard]] std::vector<std::string> addresses() const;

 private:
  friend class detail::Dispatcher;
  struct Roll;

  /// Has `waker` woken by each `add` for as long as it lives.
  void watch(const std::shared_ptr<const Waker>& waker) const;
  /// The addresses added since the call that last set `seen`.
  std::vector<std::string> news(std::size_t& seen) const;

  std::shared_ptr<Roll> roll_;
};

struct SpreadOptions {
  bool ordered = true;      ///< whether results keep the order of their elements
  bool repeatable = false;  ///< whether the elements that a lost worker had may be given to another
  Count in_flight = 16;     ///< elements that one worker may have at a time
  /// How long a worker may owe a result, or elements wait for the first worker, before the stream fails.
  Duration patience = std::chrono::minutes{1};
};

}  // namespace penstock::remote
