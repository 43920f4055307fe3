#include <penstock/remote/detail/address.hpp>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace penstock::remote::detail {

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  const auto is_stray = [bracketed](unsigned char c) {
    return c <= ' ' || c == '[' || c == ']' || c == '/' || c == ',' || (c == ':' && !bracketed);
  };
  Address address{std::string{host}};
  const std::string_view digits = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  const char* const end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, address.port).ptr != end || address.port == 0 || host.empty() ||
      std::ranges::any_of(host, is_stray)) {
    throw std::invalid_argument{'"' + std::string{text} +
                                "\" is not an address; write HOST:PORT, with a port from 1 to 65535"};
  }
  return address;
}

std::string Address::text() const {
  return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + std::to_string(port);
}

}  // namespace penstock::remote::detail
