#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/remote/detail/frames.hpp>

#include <initializer_list>
#include <optional>
#include <string>

namespace penstock::remote::detail {

/// Cuts saved state into frames, which take turns with all others on the connection, and joins them again.
class Pieces {
 public:
  /// They arrive as one whole.
  void add(std::initializer_list<Bytes> parts);
  [[nodiscard]] bool has_next() const { return !outgoing_.empty(); }
  Piece take_next();

  /// Returns the whole with its last piece.
  std::optional<Bytes> join(const Piece& piece);
  [[nodiscard]] std::size_t joined_so_far() const { return incoming_.size(); }

 private:
  Fifo<Piece> outgoing_;  // of any length
  std::string incoming_;
};

}  // namespace penstock::remote::detail
