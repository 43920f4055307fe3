#include <penstock/io/iostream.hpp>

#include <penstock/io/detail/blocking_bytes.hpp>
#include <penstock/sink/queue.hpp>
#include <penstock/source/queue.hpp>

namespace penstock::detail {
namespace {

constexpr std::size_t chunk_size = std::size_t{64} * 1024;

[[noreturn]] void stream_failed(const char* action) { throw IoError{action, EIO}; }

class IstreamReader final : public BlockingReader {
 public:
  explicit IstreamReader(std::function<std::shared_ptr<std::istream>()> open) : open_(std::move(open)) {}

  Result read() override {
    if (!in_) in_ = open_();
    if (!in_ || in_->fail()) stream_failed("cannot open the istream");
    const std::span room = buffer_.room();
    std::streamsize count = 0;
    // It waits for one byte only, so that a slow stream's bytes are passed on as they come.
    if (!in_->eof() && in_->peek() != std::istream::traits_type::eof()) {
      count = in_->readsome(room.data(), std::ssize(room));
      if (count == 0) count = in_->read(room.data(), 1).gcount();
    }
    if (in_->bad()) stream_failed("cannot read the istream");
    return buffer_.take(static_cast<std::size_t>(count));
  }

 private:
  std::function<std::shared_ptr<std::istream>()> open_;
  std::shared_ptr<std::istream> in_;
  Bytes::Buffer buffer_{chunk_size};
};

class OstreamWriter final : public BlockingWriter {
 public:
  explicit OstreamWriter(std::function<std::shared_ptr<std::ostream>()> open) : open_(std::move(open)) {}

  std::optional<FileWait> open() override {
    out_ = open_();
    if (!out_ || out_->fail()) stream_failed("cannot open the ostream");
    return std::nullopt;
  }
  std::optional<FileWait> write(ElementRun elements, bool /*headed*/) override {
    const std::string_view bytes = elements.bytes();
    if (!out_->write(bytes.data(), std::ssize(bytes)).flush()) stream_failed("cannot write to the ostream");
    return std::nullopt;
  }
  void close() override { out_.reset(); }

 private:
  std::function<std::shared_ptr<std::ostream>()> open_;
  std::shared_ptr<std::ostream> out_;
};

class PullingBuffer final : public std::streambuf {
 public:
  explicit PullingBuffer(SinkQueue<Bytes> queue) : queue_(std::move(queue)) {}

 private:
  int_type underflow() override {
    while (const std::optional<Bytes> chunk = queue_.pull().get()) {
      if (chunk->empty()) continue;
      chunk_ = chunk->view();
      setg(chunk_.data(), chunk_.data(), chunk_.data() + chunk_.size());
      return traits_type::to_int_type(chunk_.front());
    }
    return traits_type::eof();
  }

  SinkQueue<Bytes> queue_;
  std::string chunk_;
};

class OfferingBuffer final : public std::streambuf {
 public:
  explicit OfferingBuffer(SourceQueue<Bytes> queue) : queue_(std::move(queue)) { renew(); }
  ~OfferingBuffer() override {
    if (pptr() != pbase()) static_cast<void>(offer());  // it waits in the queue, and not here
    const Future<Offer> last = last_.value_or(ready_future(Offer::accepted));
    last.on_ready(
        [queue = queue_, unwinding = std::uncaught_exceptions() > exceptions_](const Future<Offer>& /*f*/) {
          unwinding ? queue.fail(Aborted{"an exception destroyed the ostream"}) : queue.complete();
        });
  }

 private:
  int sync() override {
    if (pptr() != pbase() && offer().get() != Offer::accepted)
      throw Cancelled{"the ostream's stream has ended"};
    return 0;
  }
  int_type overflow(int_type byte) override {
    sync();
    if (byte != traits_type::eof()) sputc(traits_type::to_char_type(byte));
    return traits_type::not_eof(byte);
  }

  Future<Offer> offer() {
    last_ = queue_.offer(buffer_.take(static_cast<std::size_t>(pptr() - pbase())));
    renew();
    return *last_;
  }
  void renew() {
    const std::span room = buffer_.room();
    setp(room.data(), room.data() + room.size());
  }

  SourceQueue<Bytes> queue_;
  Bytes::Buffer buffer_{chunk_size};
  std::optional<Future<Offer>> last_;
  int exceptions_ = std::uncaught_exceptions();
};

/// An iostream that owns its buffer, and passes on what that throws.
template <class Stream, class Buffer, class Queue>
std::shared_ptr<Stream> stream_over(Queue queue) {
  struct Both {
    explicit Both(Queue end) : buffer(std::move(end)) { stream.exceptions(std::ios::badbit); }
    Buffer buffer;
    Stream stream{&buffer};
  };
  const auto both = std::make_shared<Both>(std::move(queue));
  return {both, &both->stream};
}

}  // namespace
}  // namespace penstock::detail

namespace penstock::source {

Source<Bytes> from_istream(std::function<std::shared_ptr<std::istream>()> open, Where where) {
  require(open != nullptr, "source::from_istream needs a function");
  const detail::OpenReader reader = [open = std::move(open)](Context& /*context*/) {
    return detail::read_ahead(std::make_unique<detail::IstreamReader>(open));
  };
  return make<detail::ReadBytes<>>({"source::from_istream", where}, reader);
}

Source<Bytes, std::shared_ptr<std::ostream>> as_ostream(Where where) {
  return queue<Bytes>(1, Overflow::backpressure, where)
      .map_materialized(&detail::stream_over<std::ostream, detail::OfferingBuffer, SourceQueue<Bytes>>);
}

}  // namespace penstock::source

namespace penstock::sink {

Sink<Bytes, Future<std::uint64_t>> to_ostream(std::function<std::shared_ptr<std::ostream>()> open,
                                              Where where) {
  require(open != nullptr, "sink::to_ostream needs a function");
  const detail::OpenOutput writer = [open = std::move(open)](Context& /*context*/,
                                                             const detail::WriteStart& /*start*/) {
    return detail::write_behind(std::make_unique<detail::OstreamWriter>(open));
  };
  return result_of(
      flow::make<detail::WriteFile>({"sink::to_ostream", where}, writer, detail::Destination::stream));
}

Sink<Bytes, std::shared_ptr<std::istream>> as_istream(Where where) {
  return queue({.buffer = 2}, where)
      .map_materialized(&detail::stream_over<std::istream, detail::PullingBuffer, SinkQueue<Bytes>>);
}

}  // namespace penstock::sink
