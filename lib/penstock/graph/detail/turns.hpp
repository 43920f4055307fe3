#pragma once

#include <penstock/core/count.hpp>
#include <penstock/graph/detail/any_inputs.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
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
    if (is_over_ || current_->quota == 0 || style_ == Style::preferring) begin(inputs);
    return current_;
  }

  /// An input has used up its quota, and is given this many more. One that was silent may have come out of
  /// turn.
  PENSTOCK_INLINE std::size_t renew(const AnyInput& input) const {
    if (style_ == Style::fair) return &input != current_ ? shares_[0] : 0;
    return style_ == Style::preferring && &input == current_ && inputs_->is_alone_in_line() ? 1 : 0;
  }

  /// The input has had its chance. Returns false if the merge must wait for it, or for demand.
  PENSTOCK_INLINE bool after(bool demand) {
    if (current_->quota == 0) return true;
    const bool keeps_turn = demand ? style_ == Style::strict || current_->pending() : style_ != Style::fair;
    is_over_ = !keeps_turn || current_->spent();
    return is_over_;
  }

  /// Only strict turns decide the order of the elements.
  void persist(Archive& archive);

 private:
  enum class Style : unsigned char { fair, preferring, weighted, strict };

  Turns(Style style, std::vector<std::size_t> shares);

  PENSTOCK_INLINE void begin(AnyInputs& inputs) {
    if (saved_) [[unlikely]] {
      if (resume(inputs)) return;
    }
    const AnyInput* const last = current_;
    if (last != nullptr && (is_over_ || last->quota == 0)) inputs.pass_turn();
    if (style_ <= Style::preferring) adapt(inputs, last);
    current_ = inputs.first_in_line();
    is_over_ = current_ == nullptr;
    if (!is_over_)
      current_->quota = shares_[style_ == Style::strict || style_ == Style::fair ? 0 : current_->index()];
  }
  void adapt(AnyInputs& inputs, const AnyInput* last);
  /// Goes back to the turn that was saved. Returns whether any of it is left.
  bool resume(AnyInputs& inputs);

  Style style_;
  std::vector<std::size_t> shares_;  // one for each input, or one for all
  const AnyInputs* inputs_ = nullptr;
  AnyInput* current_ = nullptr;
  std::optional<std::pair<std::uint64_t, std::uint64_t>> saved_;  // an input, and what is left of its turn
  bool is_over_ = true;                                           // the turn
};

}  // namespace penstock::detail
