#pragma once

// What files, sockets and other carriers of bytes implement, and the stages that make streams of them.

#include <penstock/core/bytes.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/operator.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

namespace penstock::detail {

/// Where bytes come from. No call blocks, a failure is thrown, and destroying it gives it up.
class ByteReader {
 public:
  virtual ~ByteReader() = default;
  /// The next chunk, or an empty one at the end. With none yet, it has the stage woken when there is.
  /// Called only on demand, or for what is left after the writer of its channel has failed.
  virtual std::optional<Bytes> read(Context& context) = 0;
};

/// Where bytes go. No call blocks, a failure is thrown, and destroying it gives it up.
class ByteWriter {
 public:
  virtual ~ByteWriter() = default;
  /// Whether it is open. Called at each wake, so that a failure is seen while nothing is written.
  virtual bool ready(Context& /*context*/) { return true; }
  /// How many of `bytes` it took. If not all, it has the stage woken to offer the rest.
  virtual std::size_t write(std::string_view bytes, Context& context) = 0;
  /// Whether it has passed on all that it took. If not, it has the stage woken when it has.
  [[nodiscard]] virtual bool is_flushed() const { return true; }
  /// Ready once what it has passed on would outlast the death of this process. None if it would already.
  virtual std::optional<Future<void>> confirm() { return std::nullopt; }
  /// Whether all is delivered and the direction is closed. If not, it has the stage woken to ask again.
  /// `whole` is false if upstream failed.
  virtual bool finish(bool whole, Context& context) = 0;
  /// The stream failed or was aborted before `finish` said true. It is destroyed next.
  virtual void abandon() noexcept {}
};

struct ByteChannel {
  std::unique_ptr<ByteReader> reader;
  std::unique_ptr<ByteWriter> writer;
};

// Each is called as a run starts.
using OpenReader = std::function<std::unique_ptr<ByteReader>(Context&)>;
using OpenWriter = std::function<std::unique_ptr<ByteWriter>(Context&)>;
using OpenChannel = std::function<ByteChannel(Context&)>;

/// Pushes the reader's next chunk if there is demand for one, and drops the reader at its end.
/// Returns whether it pushed.
bool emit_chunk(std::unique_ptr<ByteReader>& reader, auto& next) {
  if (!reader || !next.wants()) return false;
  std::optional<Bytes> chunk = reader->read(next.context());
  if (!chunk) return false;
  if (chunk->empty()) {
    reader.reset();
    return false;
  }
  next.push(std::move(*chunk));
  return true;
}

/// Reads what cannot be asked for again.
template <AtShutdown Policy = AtShutdown::cut_short>
struct ReadBytes : Stage<void, Bytes> {
  static constexpr AtShutdown at_shutdown = Policy;
  static constexpr bool stateless = true;
  OpenReader open;
  std::unique_ptr<ByteReader> reader{};

  void start(Context& context) { reader = open(context); }
  Ack ready(auto& next) {
    if (emit_chunk(reader, next)) return next.ready();
    return reader ? Ack::pause : next.complete();
  }
};

/// The element that a writer is part-way through, and the ending that follows it.
template <ByteChunk In>
class Outgoing {
 public:
  void open(std::unique_ptr<ByteWriter> writer) { writer_ = std::move(writer); }
  void end(bool whole) { whole_ = whole; }
  void abandon() {
    if (writer_) writer_->abandon();
  }
  /// Whether the writer has yet to finish.
  [[nodiscard]] bool busy() const { return writer_ != nullptr; }
  [[nodiscard]] std::uint64_t total() const { return total_; }
  void count_from(std::uint64_t total) { total_ = total; }
  /// Whether the writer has yet to take some of the last element.
  [[nodiscard]] bool has_element() const { return element_.has_value(); }
  [[nodiscard]] bool is_flushed() const { return !element_ && (!writer_ || writer_->is_flushed()); }
  std::optional<Future<void>> confirm() { return writer_ ? writer_->confirm() : std::nullopt; }

  /// Takes an element, and says whether it could take another.
  Ack put(In&& element, Context& context) {
    offset_ = 0;
    if constexpr (HoldsView<In>) {
      const std::string_view rest = write_some(element, context);
      if (!rest.empty()) element_.emplace(rest);
      offset_ = 0;
    } else {
      element_.emplace(std::move(element));
      write_rest(context);
    }
    return element_ ? Ack::pause : Ack::more;
  }

  /// Does what can be done now, and says whether it could take an element.
  Ack advance(Context& context) {
    if (!writer_ || !writer_->ready(context) || !write_rest(context)) return Ack::pause;
    if (!whole_) return Ack::more;
    if (writer_->finish(*whole_, context)) writer_.reset();
    return Ack::pause;
  }

 private:
  bool write_rest(Context& context) {
    if (element_ && write_some(*element_, context).empty()) element_.reset();
    return !element_;
  }

  /// Returns what is left.
  std::string_view write_some(std::string_view whole, Context& context) {
    const std::size_t taken = offset_ == whole.size() ? 0 : writer_->write(whole.substr(offset_), context);
    offset_ += taken;
    total_ += taken;
    return whole.substr(offset_);
  }

  std::unique_ptr<ByteWriter> writer_;
  std::optional<std::conditional_t<HoldsView<In>, std::string, In>>
      element_;  // of a view, a copy of the rest
  std::size_t offset_ = 0;
  std::uint64_t total_ = 0;
  std::optional<bool> whole_;
};

/// The hooks of a stage that writes its input.
template <ByteChunk In, class Out>
struct Writing : Stage<In, Out> {
  static constexpr bool keeps_elements = false;
  static constexpr bool stateless = true;
  static constexpr bool drains_for_marks = true;
  Outgoing<In> outgoing{};

  // The writer does not say which elements it still has bytes of.
  [[nodiscard]] std::size_t backlog() const { return outgoing.is_flushed() ? 0 : unknown_backlog; }

  // Supervision is not asked: to resume would leave a hole in the bytes.
  Ack push(In&& element, auto& next) {
    try {
      return outgoing.put(std::move(element), next.context());
    } catch (...) {
      return next.fail(std::current_exception());
    }
  }
  void complete(auto& /*next*/) { outgoing.end(true); }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { outgoing.end(false); }
  void end(const std::exception_ptr& cause) {
    if (cause) outgoing.abandon();
  }
};

/// Writes its input, and emits the count of bytes once the writer has finished.
template <ByteChunk In>
struct WriteBytes : Writing<In, std::uint64_t> {
  static constexpr bool emits_only_its_result = true;

  explicit WriteBytes(OpenWriter opener) : open(std::move(opener)) {}
  OpenWriter open;

  void start(Context& context) { this->outgoing.open(open(context)); }
  [[nodiscard]] bool holding() const { return this->outgoing.busy(); }
  Ack ready(auto& next) {
    const Ack answer = this->outgoing.advance(next.context());
    if (holding()) return answer;
    next.push(this->outgoing.total());
    return Ack::stop;
  }
};

/// Adds to a `Writing` that marks and saves wait for its writer to `confirm` the bytes before them.
template <class Writes>
struct Confirming : Writes {
  using Writes::Writes;
  std::optional<Future<void>> commit() { return this->outgoing.confirm(); }
  [[nodiscard]] bool settled() const { return this->outgoing.is_flushed(); }
};

/// Writes to a connection.
template <ByteChunk In>
struct SendBytes : Confirming<WriteBytes<In>> {
  using Confirming<WriteBytes<In>>::Confirming;
};

template <class In, bool Aloud>
auto needs(Generic<SendBytes>* /*stage*/) {
  PENSTOCK_NEED_BYTES("a sink of bytes", In)
  return Met{};
}

/// Which ending a flow over a channel waits for.
enum class Duplex : unsigned char { until_both_end, until_reader_ends };

/// Writes its input to a channel, and emits what it reads. Upstream's failure ends both at once.
/// The writer's failure follows what had been received.
template <ByteChunk In>
struct ExchangeBytes : Confirming<Writing<In, Bytes>> {
  explicit ExchangeBytes(OpenChannel opener, Duplex until = Duplex::until_both_end)
      : open(std::move(opener)), duplex(until) {}
  OpenChannel open;
  Duplex duplex;
  std::unique_ptr<ByteReader> reader;
  bool are_replies_dropped = false;

  void materialize(const Materializer& materializer) {
    are_replies_dropped = materializer.downstream.leads_to == LeadsTo::nothing;
  }
  [[nodiscard]] bool receives() const { return !are_replies_dropped; }
  void start(Context& context) {
    ByteChannel channel = open(context);
    reader = std::move(channel.reader);
    this->outgoing.open(std::move(channel.writer));
  }
  [[nodiscard]] bool holding() const { return reader || this->outgoing.busy(); }
  void fail(const std::exception_ptr& error, auto& next) { next.fail(error); }
  // The writer finishes at once, or a quick reply could end the stream while the input looked cut short.
  void complete(auto& next) {
    this->outgoing.end(true);
    advance_writer(next);
  }

  Ack push(In&& element, auto& next) {
    try {
      return this->outgoing.put(std::move(element), next.context());
    } catch (...) {
      return fail_after_received(std::current_exception(), next);
    }
  }

  Ack ready(auto& next) {
    emit_chunk(reader, next);
    if (next.ready() == Ack::stop || (!reader && duplex == Duplex::until_reader_ends)) return Ack::stop;
    const Ack answer = advance_writer(next);
    // With nothing left to send and no way to say so, it is a source like any other.
    const bool only_listens = duplex == Duplex::until_reader_ends && !this->outgoing.busy();
    return only_listens && next.context().shutting_down(AtShutdown::cut_short) ? Ack::stop : answer;
  }

 private:
  Ack advance_writer(auto& next) {
    try {
      return this->outgoing.advance(next.context());
    } catch (...) {
      return fail_after_received(std::current_exception(), next);
    }
  }

  // What is pushed without demand waits ahead of the ending, while upstream is told at once.
  Ack fail_after_received(const std::exception_ptr& error, auto& next) try {
    while (reader && next.ready() != Ack::stop) {
      std::optional<Bytes> chunk = reader->read(next.context());
      if (!chunk) break;
      if (chunk->empty()) return duplex == Duplex::until_reader_ends ? next.complete() : next.fail(error);
      next.push(std::move(*chunk));
    }
    return next.fail(error);
  } catch (...) {
    return next.fail(std::current_exception());
  }
};

template <class In, bool Aloud>
auto needs(Generic<ExchangeBytes>* /*stage*/) {
  PENSTOCK_NEED_BYTES("a connection", In)
  return Met{};
}

}  // namespace penstock::detail
