#include <penstock/remote/detail/pieces.hpp>

namespace penstock::remote::detail {

void Pieces::add(std::initializer_list<Bytes> parts) {
  for (const Bytes& part : parts) outgoing_.push({part});
  outgoing_.back().is_last = true;
}

Piece Pieces::take_next() {
  constexpr std::size_t longest = least_frame_limit / 2;
  Bytes& rest = outgoing_.front().bytes;
  if (rest.size() <= longest) return outgoing_.pop();
  Piece piece{rest.slice(0, longest)};
  rest.remove_prefix(longest);
  return piece;
}

std::optional<Bytes> Pieces::join(const Piece& piece) {
  incoming_ += piece.bytes;
  return piece.is_last ? std::optional{Bytes{std::exchange(incoming_, {})}} : std::nullopt;
}

}  // namespace penstock::remote::detail
