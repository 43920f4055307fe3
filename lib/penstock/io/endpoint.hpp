#pragma once

#include <string>

namespace penstock::tcp {

struct Endpoint {
  std::string host;
  int port = 0;

  /// Such as `127.0.0.1:80` or `[::1]:80`.
  [[nodiscard]] std::string text() const {
    return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + std::to_string(port);
  }
  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

}  // namespace penstock::tcp
