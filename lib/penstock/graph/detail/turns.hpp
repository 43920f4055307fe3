#pragma once

#include <penstock/core/count.hpp>
#include <penstock/graph/detail/any_inputs.hpp>

#include <cstddef>
#include <vector>

namespace penstock::detail {

/// Whose turn it is among the inputs of a merge, and for how many elements. They take turns in the order of
/// their line, so one that is silent or has ended costs nothing.
class Turns {
 public:
  /// Equal bursts, which grow from one element so that a short stream is mixed too.
  static Turns fair();
  /// Of two inputs, that one for as long as it has elements.
  static Turns preferring(std::size_t input);
  /// Up to its weight for each input that has elements.
  static Turns weighted(const std::vector<Count>& weights, std::size_t inputs);
  /// Exactly `segment` from each input, however long that takes.
  static Turns strict(Count segment);

  /// Null if no input may have an element.
  PENSTOCK_INLINE AnyInput* whose(AnyInputs& inputs) {
    if (left_ == 0 || style_ == Style::preferring) begin(inputs);
    return current_;
  }

  [[nodiscard]] std::size_t left() const { return left_; }

  /// Counts an element of `input`, and returns whether another may follow. One that was silent may have come
  /// out of turn.
  PENSTOCK_INLINE bool goes_on(const AnyInput& input) {
    if (&input != current_) [[unlikely]] {
      return style_ == Style::fair;
    }
    return --left_ != 0 || prolong();
  }

  /// The input has had its chance. Returns false if the merge must wait for it, or for demand.
  PENSTOCK_INLINE bool after(bool demand) {
    if (left_ == 0) return true;
    const bool keeps_turn = demand ? style_ == Style::strict || current_->pending() : style_ != Style::fair;
    if (keeps_turn && !current_->spent()) return false;
    left_ = 0;
    return true;
  }

 private:
  enum class Style : unsigned char { fair, preferring, weighted, strict };

  Turns(Style style, std::vector<std::size_t> shares);

  void begin(AnyInputs& inputs);
  /// The input that is not preferred goes on, one element at a time, until the other has news.
  bool prolong() {
    if (style_ != Style::preferring || !inputs_->is_alone_in_line()) return false;
    left_ = 1;
    return true;
  }

  Style style_;
  std::vector<std::size_t> shares_;  // one for each input, or one for all
  const AnyInputs* inputs_ = nullptr;
  AnyInput* current_ = nullptr;
  std::size_t left_ = 0;
};

}  // namespace penstock::detail
