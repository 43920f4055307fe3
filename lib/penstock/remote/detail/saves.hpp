#pragma once

// How the state of a remote stage gets into its client's save.
//
// When the client's run stands still, its stage asks the server for a snapshot. The server saves its own run,
// and says how many elements it had received and sent by then. If that is all that the client has sent, and
// no fewer than it has passed on, the snapshot goes into the client's save, with the elements in between.
// Otherwise the client asks again. A restored run sends the snapshot back with its request.

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/remote/detail/flows.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace penstock::remote::detail {

/// On the wire, the server's encoded `Save` follows it.
struct SnapshotHead {
  std::uint64_t serial = 0;  ///< what the client calls `Safe` once it has stored it
  std::uint64_t received = 0;
  std::uint64_t sent = 0;
  bool replays = true;
};

/// What a restored run sends. It has one save, unless the number of shards has changed.
struct Restoration {
  std::vector<Bytes> saves;
  std::uint32_t shard = 0;
  std::uint32_t shards = 1;
  bool replays = false;
};

/// The client's side of that.
class Snapshots {
 public:
  void start(const Context& context) { are_taken_ = context.is_saved() && !is_forgettable(context); }
  void persist(Archive& archive);

  /// Whether the stage is saved.
  [[nodiscard]] bool are_taken() const { return are_taken_; }
  /// Whether the stream had ended before the save that the run begins from.
  [[nodiscard]] bool had_ended() const { return state_.has_ended; }
  /// Empty if the server is to begin afresh.
  Bytes take_restoration() { return std::exchange(restoration_, {}); }

  /// While the run stands still: whether it can be saved now. `takes_more` says that the stage would go on
  /// emitting if more came.
  bool settle(Inflow& results, bool takes_more);
  /// The same for a source, which is not polled meanwhile, and so cannot pass a failure on.
  bool settle_paused(Inflow& results);
  /// After that: how many results, from the first, are to be in the save if they have not been emitted.
  [[nodiscard]] std::uint64_t results_covered() const {
    return state_.has_ended ? UINT64_MAX : head_.value_or(SnapshotHead{}).sent;
  }
  [[nodiscard]] std::uint64_t serial() const {
    return state_.has_ended ? UINT64_MAX : head_.value_or(SnapshotHead{}).serial;
  }

 private:
  /// As it is on the disk.
  struct State {
    bool has_ended = false;
    Bytes save{};
  };

  void restore(const std::vector<State>& states, const Archive& archive);

  bool are_taken_ = false;
  State state_;
  Bytes restoration_;
  std::optional<SnapshotHead> head_;
  std::optional<bool> asked_with_;  // `takes_more` of the request that is under way
};

}  // namespace penstock::remote::detail
