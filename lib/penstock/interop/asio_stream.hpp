#pragma once

// A socket, pipe, serial port or TLS stream of the user's, as a source or a sink. Every operation
// starts on the stream's own executor, which must be a strand if several threads run its context.
// From `run` until the stage has ended, the context has work; it must outlive the run.

#include <penstock/core/bytes.hpp>
#include <penstock/core/in_flight.hpp>
#include <penstock/interop/asio_future.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/socket_base.hpp>
#include <boost/asio/write.hpp>
#include <boost/system/system_error.hpp>

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace penstock {

template <class S>
concept AsioReadStream = requires(S& stream, void (*handler)(boost::system::error_code, std::size_t)) {
  stream.get_executor();
  stream.async_read_some(boost::asio::mutable_buffer{}, handler);
};

template <class S>
concept AsioWriteStream = requires(S& stream, void (*handler)(boost::system::error_code, std::size_t)) {
  stream.get_executor();
  stream.async_write_some(boost::asio::const_buffer{}, handler);
};

struct AsioReadOptions {
  Count chunk = 65536;  ///< the most bytes in one element
};

struct AsioWriteOptions {
  bool half_close = true;  ///< whether a socket's sending side is shut down when upstream completes
};

namespace detail {

/// A stage's hold on an Asio stream, for one operation at a time. It cancels that when it goes.
template <class S>
class AsioHold {
 public:
  explicit AsioHold(std::shared_ptr<S> stream) : state_(std::make_shared<State>(std::move(stream))) {}
  AsioHold(AsioHold&&) noexcept = default;
  ~AsioHold() {
    if (!state_) return;
    const auto executor = state_->executor;
    boost::asio::post(executor, [state = std::move(state_)] {
      state->signal.emit(boost::asio::cancellation_type::terminal);
    });
  }

  /// Calls `begin(stream, handler)` on the executor. The future has the bytes transferred, or nothing
  /// at the end of a stream that `may_end`. `buffer` is kept until the operation is over.
  template <class Begin>
  Future<std::optional<std::size_t>> operate(const char* what, bool may_end,
                                             std::shared_ptr<const void> buffer, Begin begin) const {
    const Promise<std::optional<std::size_t>> promise;
    auto handler = [what, may_end, promise, state = state_, kept = std::move(buffer)](
                       boost::system::error_code error, std::size_t count) {
      if (!error) {
        promise.set(count);
      } else if (may_end && error == boost::asio::error::eof) {
        promise.set(count > 0 ? std::optional{count} : std::nullopt);
      } else if (error == boost::asio::error::operation_aborted) {
        promise.fail(std::make_exception_ptr(Aborted{std::string{what} + ": the operation was cancelled"}));
      } else {
        promise.fail(std::make_exception_ptr(boost::system::system_error{error, what}));
      }
    };
    boost::asio::post(state_->executor, [state = state_, begin, done = std::move(handler)]() mutable {
      begin(*state->stream, boost::asio::bind_cancellation_slot(state->signal.slot(), std::move(done)));
    });
    return promise.future();
  }

  /// Calls `f(stream)` on the executor.
  void post(auto f) const {
    boost::asio::post(state_->executor, [state = state_, f] { f(*state->stream); });
  }

 private:
  struct State {
    explicit State(std::shared_ptr<S> held)
        : executor(kept_busy(held->get_executor())), stream(std::move(held)) {}

    decltype(kept_busy(std::declval<S&>().get_executor())) executor;  // first, so that it goes last
    std::shared_ptr<S> stream;
    boost::asio::cancellation_signal signal;
  };

  std::shared_ptr<State> state_;
};

template <class S>
struct AsioReader : Stage<void, Bytes> {
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  AsioHold<S> hold;
  std::shared_ptr<std::string> buffer;
  Awaited<std::optional<std::size_t>> reading;

  AsioReader(std::shared_ptr<S> stream, std::size_t chunk)
      : hold(std::move(stream)), buffer(std::make_shared<std::string>(chunk, '\0')) {}

  Ack ready(auto& next) {
    if (!next.wants()) return Ack::pause;
    if (reading.empty()) {
      const auto read = [into = boost::asio::buffer(*buffer)](S& stream, auto done) {
        stream.async_read_some(into, std::move(done));
      };
      reading = Awaited{hold.operate("cannot read the Asio stream", true, buffer, read)};
    }
    if (!reading.poll(next.context())) return Ack::pause;
    const std::optional<std::size_t> count = reading.take().get();
    return count ? next.push(Bytes{buffer->substr(0, *count)}) : Ack::stop;
  }
};

template <class In, class S>
  requires std::convertible_to<const In&, std::string_view>
struct AsioWriter : Stage<In, std::uint64_t> {
  AsioHold<S> hold;
  bool half_close;
  Awaited<std::optional<std::size_t>> writing;
  std::uint64_t written = 0;
  bool completed = false;

  AsioWriter(std::shared_ptr<S> stream, bool closes) : hold(std::move(stream)), half_close(closes) {}

  [[nodiscard]] bool holding() const { return !writing.empty() || completed; }
  void complete(auto& /*next*/) { completed = true; }

  Ack push(In&& element, auto& next) {
    // A view or a pointer is good only until `push` returns.
    using Owned = std::conditional_t<std::same_as<In, Bytes>, Bytes, std::string>;
    const auto kept = std::make_shared<const Owned>(std::move(element));
    const auto write = [bytes = boost::asio::buffer(kept->data(), kept->size())](S& stream, auto done) {
      boost::asio::async_write(stream, bytes, std::move(done));
    };
    writing = Awaited{hold.operate("cannot write to the Asio stream", false, kept, write)};
    next.context().wake();
    return Ack::pause;
  }

  Ack ready(auto& next) {
    if (writing.poll(next.context())) written += *writing.take().get();
    if (!writing.empty()) return Ack::pause;
    if (!completed) return Ack::more;
    if (half_close && !next.context().chain().run->cut_short()) hold.post(&shut_down_sending);
    next.push(written);
    return Ack::stop;
  }

  static void shut_down_sending([[maybe_unused]] S& stream) {
    boost::system::error_code peer_has_gone;
    if constexpr (requires { stream.shutdown(boost::asio::socket_base::shutdown_send, peer_has_gone); }) {
      stream.shutdown(boost::asio::socket_base::shutdown_send, peer_has_gone);
    }
  }
};

}  // namespace detail

namespace source {

/// Emits the bytes of an Asio stream as they come. It reads only on demand, and leaves the stream open.
///
///     [] {
///       boost::asio::io_context io;
///       using Socket = boost::asio::local::stream_protocol::socket;
///       const auto near = std::make_shared<Socket>(io), far = std::make_shared<Socket>(io);
///       boost::asio::local::connect_pair(*near, *far);
///       near->send(boost::asio::buffer("hi", 2));
///       Runtime host;
///       const auto first = (source::asio(far) | sink::first()).run(host);
///       io.run();
///       return first.get();
///     }()   // hi
///
/// Emits          what one read has given
/// Completes      at the end of the stream, or when the runtime shuts down; an error fails it with
///                `boost::system::system_error`
/// Holds          one chunk
template <AsioReadStream S>
auto asio(std::shared_ptr<S> stream, AsioReadOptions options = {}, Where where = Where::current()) {
  require(stream != nullptr, "source::asio needs a stream, and was given null");
  require(options.chunk.value > 0, "source::asio needs a chunk of at least 1 byte");
  return make<detail::AsioReader<S>>({"source::asio", where}, std::move(stream), options.chunk.value);
}

}  // namespace source

namespace sink {

/// Writes each element, `Bytes` or any string, whole to an Asio stream. Gives a future of the number
/// of bytes, ready when the last is written. A socket is half-closed only if upstream completes.
///
///     [] {
///       boost::asio::io_context io;
///       using Socket = boost::asio::local::stream_protocol::socket;
///       const auto near = std::make_shared<Socket>(io), far = std::make_shared<Socket>(io);
///       boost::asio::local::connect_pair(*near, *far);
///       Runtime host;
///       const auto written = (source::single(Bytes{"hi"}) | sink::asio(near)).run(host);
///       io.run();
///       return written.get();
///     }()   // 2
///
/// Backpressures  until each write is done
/// Cancels        if a write fails, with `boost::system::system_error`
/// Holds          one element
template <AsioWriteStream S>
auto asio(std::shared_ptr<S> stream, AsioWriteOptions options = {}, Where where = Where::current()) {
  require(stream != nullptr, "sink::asio needs a stream, and was given null");
  return result_of(
      flow::make<detail::AsioWriter, S>({"sink::asio", where}, std::move(stream), options.half_close));
}

}  // namespace sink
}  // namespace penstock
