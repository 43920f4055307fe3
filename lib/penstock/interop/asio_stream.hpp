#pragma once

// A socket, pipe, serial port or TLS stream of the user's, as a source or a sink. Every operation
// starts on the stream's own executor, which must be a strand if several threads run its context.
// From `run` until the stage has ended, the context has work; it must outlive the run.
// Asio raises SIGPIPE when it writes to a pipe with no reader; a program that has one should ignore that.

#include <penstock/core/awaited.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/stages/byte_channel.hpp>
#include <penstock/interop/asio_future.hpp>
#include <penstock/interop/detail/last_reads.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/socket_base.hpp>
#include <boost/asio/write.hpp>
#include <boost/system/system_error.hpp>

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
  Count chunk = 65536;  ///< the most bytes in one element, up to 1 GB
};

struct AsioWriteOptions {
  bool half_close = true;  ///< whether a socket's sending side is shut down when upstream completes
};

namespace detail {

/// A stage's hold on an Asio stream, for one operation at a time. It cancels that when it goes.
/// Operations use its `Buffer`, which lasts until they are over.
template <class S, class Buffer>
class AsioHold {
 public:
  struct Result {
    boost::system::error_code error;
    std::size_t count = 0;

    void check(const char* action) const {
      if (error == boost::asio::error::operation_aborted) {
        throw Aborted{std::string{action} + ": the operation was cancelled"};
      }
      if (error) throw boost::system::system_error{error, action};
    }
  };

  AsioHold(std::shared_ptr<S> stream, Buffer buffer)
      : state_(std::make_shared<State>(std::move(stream), std::move(buffer))) {}
  AsioHold(const AsioHold&) = delete;
  AsioHold& operator=(const AsioHold&) = delete;
  ~AsioHold() {
    const auto executor = state_->executor;
    boost::asio::post(executor, [state = std::move(state_)] {
      state->signal.emit(boost::asio::cancellation_type::terminal);
    });
  }

  /// Whether there is an operation whose result has not been taken.
  [[nodiscard]] bool busy() const { return !operation_.empty(); }
  /// Not while it is busy.
  [[nodiscard]] Buffer& buffer() const { return state_->buffer; }

  [[nodiscard]] const std::shared_ptr<S>& stream() const { return state_->stream; }

  /// Gives the operation up, and calls `f(count, buffer)` once that is over. Only while it is busy.
  void abandon(auto f) {
    operation_.take().on_ready([state = state_, f](const Future<Result>& result) {
      f(result.error() ? 0 : result.get().count, state->buffer);
    });
  }

  /// Calls `start(stream, handler)` on the executor.
  void begin(auto start) {
    const Promise<Result> promise;
    operation_ = Awaited{promise.future()};
    boost::asio::post(state_->executor, [state = state_, start, promise] {
      auto done = [state, promise](boost::system::error_code error, std::size_t count) {
        promise.set(Result{error, count});
      };
      start(*state->stream, boost::asio::bind_cancellation_slot(state->signal.slot(), std::move(done)));
    });
  }

  /// The result of the operation. With none yet, it has the stage woken when there is.
  std::optional<Result> take_result(const Context& context) {
    if (operation_.poll(context) == nullptr) return std::nullopt;
    return operation_.take().get();
  }

 private:
  struct State {
    State(std::shared_ptr<S> held, Buffer&& room)
        : executor(kept_busy(held->get_executor())), stream(std::move(held)), buffer(std::move(room)) {}

    decltype(kept_busy(std::declval<S&>().get_executor())) executor;  // first, so that it goes last
    std::shared_ptr<S> stream;
    Buffer buffer;
    boost::asio::cancellation_signal signal;
  };

  std::shared_ptr<State> state_;
  Awaited<Result> operation_;
};

template <class S>
class AsioReader final : public ByteReader {
 public:
  AsioReader(std::shared_ptr<S> stream, std::size_t chunk) : hold_(std::move(stream), Bytes::Buffer{chunk}) {}
  ~AsioReader() override {
    try {
      if (!earlier_.empty()) keep_last_read(hold_.stream(), earlier_.take());
      if (!hold_.busy()) return;
      const Promise<Bytes> bytes;
      keep_last_read(hold_.stream(), bytes.future());
      hold_.abandon([bytes](std::size_t count, Bytes::Buffer& buffer) { bytes.set(buffer.take(count)); });
    } catch (...) {
      log_exception("source::asio could not keep its last read: ");
    }
  }

  std::optional<Bytes> read(Context& context) override {
    if (!std::exchange(has_begun_, true)) {
      if (auto last = take_last_read(hold_.stream().get())) earlier_ = Awaited{*std::move(last)};
    }
    if (!earlier_.empty()) {
      if (earlier_.poll(context) == nullptr) return std::nullopt;
      if (Bytes bytes = earlier_.take().get(); !bytes.empty()) return bytes;
    }
    for (;;) {
      if (!hold_.busy()) {
        hold_.begin([room = hold_.buffer().room()](S& stream, auto done) {
          stream.async_read_some(boost::asio::buffer(room.data(), room.size()), std::move(done));
        });
      }
      const auto result = hold_.take_result(context);
      if (!result) return std::nullopt;
      const bool ended = result->error == boost::asio::error::eof;
      if (!ended) result->check("cannot read the Asio stream");
      if (ended || result->count > 0) return hold_.buffer().take(result->count);
    }
  }

 private:
  AsioHold<S, Bytes::Buffer> hold_;
  Awaited<Bytes> earlier_;  // the last read of the stream's previous reader
  bool has_begun_ = false;
};

template <class S>
class AsioWriter final : public ByteWriter {
 public:
  AsioWriter(std::shared_ptr<S> stream, bool half_close)
      : hold_(std::move(stream), {}), half_close_(half_close) {}

  bool ready(Context& context) override {
    if (const auto result = hold_.take_result(context)) result->check("cannot write to the Asio stream");
    return !hold_.busy();
  }

  std::size_t write(std::string_view bytes, Context& /*context*/) override {
    hold_.begin([copy = boost::asio::buffer(hold_.buffer().assign(bytes))](S& stream, auto done) {
      boost::asio::async_write(stream, copy, std::move(done));
    });
    return bytes.size();
  }

  [[nodiscard]] bool is_flushed() const override { return !hold_.busy(); }

  bool finish(bool whole, Context& context) override {
    if (!whole || context.chain().run->cut_short() || !std::exchange(half_close_, false)) return true;
    hold_.begin([]([[maybe_unused]] S& stream, auto done) {
      [[maybe_unused]] boost::system::error_code peer_has_gone;
      if constexpr (requires { stream.shutdown(boost::asio::socket_base::shutdown_send, peer_has_gone); }) {
        stream.shutdown(boost::asio::socket_base::shutdown_send, peer_has_gone);
      }
      done(boost::system::error_code{}, std::size_t{0});
    });
    return ready(context);
  }

 private:
  AsioHold<S, std::string> hold_;
  bool half_close_;
};

// These take hold of the stream inside `run`, and not as they start, so that its context has work by then.

template <class S>
struct AsioSource : ReadBytes<AtShutdown::complete> {
  AsioSource(std::shared_ptr<S> stream, std::size_t chunk) {
    reader = std::make_unique<AsioReader<S>>(std::move(stream), chunk);
  }
  static void start(Context& /*context*/) {}
};

template <ByteChunk In, class S>
struct AsioSink : WriteBytes<In> {
  AsioSink(std::shared_ptr<S> stream, bool half_close) : WriteBytes<In>(nullptr) {
    this->outgoing.open(std::make_unique<AsioWriter<S>>(std::move(stream), half_close));
  }
  static void start(Context& /*context*/) {}

  // One write at a time: `ready` asks for the next element.
  Ack push(In&& element, auto& next) {
    next.context().wake();
    return WriteBytes<In>::push(std::move(element), next) == Ack::stop ? Ack::stop : Ack::pause;
  }
};

template <class In, bool Aloud, class S>
auto needs(Generic<AsioSink, S>* /*stage*/) {
  PENSTOCK_NEED_BYTES("sink::asio", In)
  return Met{};
}

}  // namespace detail

namespace source {

/// Emits the bytes of an Asio stream as they come. It reads only on demand, and leaves the stream open.
/// If a read finishes just as it ends, the next `source::asio` on that stream emits those bytes first.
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
  require(options.chunk.value > 0 && options.chunk.value <= std::size_t{1} << 30,
          "source::asio needs a chunk from 1 byte to 1 GB");
  return make<detail::AsioSource<S>>({"source::asio", where}, std::move(stream), options.chunk.value);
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
      flow::make<detail::AsioSink, S>({"sink::asio", where}, std::move(stream), options.half_close));
}

}  // namespace sink
}  // namespace penstock
