#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/io/detail/socket.hpp>

#include <memory>
#include <optional>
#include <string>

namespace penstock::detail {

struct Accepted {
  Descriptor socket;
  SocketAddress from;
};

/// A socket that listens.
class Acceptor {
 public:
  /// `name` is for messages.
  Acceptor(Descriptor bound, std::string name);

  /// The next client. With none, it has the stage woken when there is one.
  std::optional<Accepted> accept(Context& context);

 private:
  Pollable port_;
  std::string name_;
  std::optional<TimePoint> retry_at_;
};

/// Listens from the moment that it is materialized, and emits a connection for each demand. The `Port`
/// says what differs between kinds of socket:
///
///     std::unique_ptr<Acceptor> open();   // binds, or throws
///     auto address() const;               // once it is open
///     Connection greet(Accepted) const;
template <class Port>
class Listen : public Stage<void, typename Port::Connection> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  static constexpr bool stateless = true;

  explicit Listen(Port port) : port_(std::move(port)) {}

  auto materialize(Materializer& /*materializer*/) {
    try {
      acceptor_ = port_.open();
      return ready_future(port_.address());
    } catch (const IoError&) {
      error_ = std::current_exception();
      return failed_future<decltype(port_.address())>(error_);
    }
  }

  Ack ready(auto& next) {
    if (error_) return next.fail(error_);
    if (!next.wants()) return Ack::pause;
    std::optional<Accepted> accepted = acceptor_->accept(next.context());
    return accepted ? next.push(port_.greet(std::move(*accepted))) : Ack::pause;
  }

 private:
  std::unique_ptr<Acceptor> acceptor_;  // goes last, so that no other server has the address before then
  Port port_;
  std::exception_ptr error_;
};

}  // namespace penstock::detail
