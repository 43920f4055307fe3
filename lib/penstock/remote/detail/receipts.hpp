#pragma once

// How acknowledgements cross a stream. It is the same each way, and on a direct link.
//
// A stage that sends, and is behind a source that acknowledges, says `Watch`. It then leaves a copy of each
// mark with the stream, behind the count of elements sent. The stage that reads them becomes an acknowledging
// source itself, and its acknowledgement is a `Safe` frame with the count of elements read. That lets the
// marks pass. So a mark through a remote flow passes once the server's sinks, and then the client's, are
// safe.
//
// A stream stays in its session, even after its client has left, until the last `Safe` has come.

#include <penstock/core/fifo.hpp>
#include <penstock/core/marks/mark.hpp>
#include <penstock/remote/detail/frames.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace penstock::remote::detail {

using penstock::detail::Mark;

/// What one end of a stream is owed and owes. The stream's lock guards it.
class Receipts {
 public:
  /// What waits until the peer has called `count` safe.
  struct Held {
    std::uint64_t count = 0;
    std::optional<Mark> mark{};
    std::function<void()> acknowledge{};
    bool is_safe = false;
    std::exception_ptr loss{};

    /// Passes or drops it. That may call other streams, so no lock may be held.
    void settle() noexcept;
  };

  // For the end that sends.
  /// Returns true if that is news for the peer.
  bool watch();
  void hold(Held held);
  void receive(const Safe& safe, const std::string& peer);
  /// No receipt will come. With a `cause`, elements were lost, and their source fails.
  void give_up(const std::exception_ptr& cause);
  /// From now on it is no fault if elements never get safe.
  void relent() { insists_ = false; }
  std::vector<Held> take_decided() { return std::exchange(decided_, {}); }

  // For the end that reads.
  void note_watch() { owes_ = true; }
  /// A stage will give them, also after it has stopped reading.
  void promise() { is_promised_ = true; }
  void give(const Safe& safe);
  /// Nothing more is read. Returns true if the peer is to be told that no receipt will come.
  bool end_unless_promised();
  void owe_nothing() { owes_ = false; }
  [[nodiscard]] bool owes() const { return owes_; }

  [[nodiscard]] bool is_open() const { return owes_ || (watches_ && !is_over_); }
  void collect(StreamId id, std::vector<Parcel>& frames);

 private:
  bool watches_ = false;
  bool watch_is_due_ = false;
  bool insists_ = true;
  bool is_over_ = false;
  std::exception_ptr loss_;
  std::uint64_t safe_ = 0;
  Fifo<Held> held_;
  std::vector<Held> decided_;

  bool owes_ = false;
  bool is_promised_ = false;
  std::optional<Safe> due_;
};

}  // namespace penstock::remote::detail
