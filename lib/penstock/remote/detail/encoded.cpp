#include <penstock/remote/detail/encoded.hpp>

namespace penstock {

using remote::detail::Encoded;

std::string Codec<Encoded>::name() { return "an element for another node"; }

std::string Codec<Encoded>::encode(const Encoded& element) {
  return detail::encode(element.shard).append(element.view());
}

Encoded Codec<Encoded>::decode(std::string_view bytes) {
  auto in = detail::Reader::of_view(bytes);
  const auto shard = in.get<std::uint32_t>();
  Encoded element{in.rest()};
  element.shard = shard;
  return element;
}

}  // namespace penstock
