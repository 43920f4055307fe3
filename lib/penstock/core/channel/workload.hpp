#pragma once

#include <penstock/core/channel/scale.hpp>

#include <algorithm>
#include <cstddef>

namespace penstock::detail {

/// Bounds in bytes the work that a stage has under way elsewhere. It cannot see that work, so it takes each
/// piece to weigh as much as the heavier elements and results of late.
class Workload {
 public:
  /// More than a buffer holds, since the user has asked for this much to happen at once.
  static constexpr std::size_t most_bytes = 8 * buffer_bytes;

  template <class T>
  void admit(const T& element) {
    note(element_, element);
  }
  template <class T>
  void note_result(const T& result) {
    note(result_, result);
  }
  [[nodiscard]] bool has_room(std::size_t pieces) const {
    return pieces < 2 || (pieces + 1) * std::max(element_, result_) <= most_bytes;
  }

 private:
  template <class T>
  void note(std::size_t& usual, const T& thing) {
    usual = std::max(sizeof(T) + scale_.weigh(thing), usual - usual / 32);
  }

  Scale scale_;
  std::size_t element_ = 0;
  std::size_t result_ = 0;
};

}  // namespace penstock::detail
