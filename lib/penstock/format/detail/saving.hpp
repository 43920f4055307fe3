#pragma once

// What the formats share in saves, and behind a source that acknowledges.

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/context.hpp>

#include <utility>

namespace penstock::detail {

/// Whether a source that acknowledges is upstream, in a run with no checkpoints.
bool is_behind_acknowledgements(const Context& context);

/// For a stage that holds the start of a frame, which must not be joined to the bytes of a new connection.
class InputBreak {
 public:
  void persist(Archive& archive) { goes_on_ = !archive.break_in_input(is_due_); }
  /// To be asked once all that was restored is used up: whether to forget what is left of it.
  bool take() { return std::exchange(is_due_, false); }
  /// As upstream completes: whether that is the end of the input, and not only of this run's share.
  [[nodiscard]] bool is_true_end(const Context& context) const {
    if (context.chain().run->draining() && is_behind_acknowledgements(context)) return false;
    return !context.chain().run->cut_short() && !(goes_on_ && context.cut_short());
  }

 private:
  bool is_due_ = false;
  bool goes_on_ = false;
};

/// Saves what a stage has `begun` together with the `rest` of its chunk, and restores both as the chunk.
void persist_unread(Archive& archive, std::string_view begun, Bytes& rest);

}  // namespace penstock::detail
