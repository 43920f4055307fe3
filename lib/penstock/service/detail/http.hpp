#pragma once

#include <penstock/service/options.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace penstock::detail {

struct HttpAnswer {
  unsigned status = 200;
  std::string body{};
  const char* type = "text/plain; charset=utf-8";
};

/// Answers GET and HEAD on a thread of its own, one request to a connection, until it is destroyed.
class HttpServer {
 public:
  /// Is given the path, without its query.
  using Handler = std::function<HttpAnswer(std::string_view)>;

  /// Throws `IoError` if it cannot listen.
  HttpServer(const HttpOptions& options, Handler handler);
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace penstock::detail
