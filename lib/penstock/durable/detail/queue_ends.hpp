#pragma once

// The stages that write to a queue on disk, and read it.

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/codec/codec.hpp>
#include <penstock/core/marks/starvation.hpp>
#include <penstock/core/stage.hpp>
#include <penstock/durable/detail/any_queue.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace penstock::detail {

/// The sink of a queue, as far as it does not depend on the type of its elements.
class QueueWriter {
 public:
  explicit QueueWriter(std::shared_ptr<AnyQueue> queue) : queue_(std::move(queue)) {}

  Ack put(std::string_view element, const Context& context);
  /// Whether it may be given more. Throws if a write has failed.
  Ack room();
  /// Whether some element has yet to be found on the disk by `room`.
  [[nodiscard]] bool is_writing() const { return writer_.latest.has_value(); }
  [[nodiscard]] Future<void> all_written() const;
  /// Withdraws an element that waits for room.
  void stop() const;

 private:
  std::shared_ptr<AnyQueue> queue_;
  AnyQueue::Writer writer_;
};

template <class T>
class ToDiskQueue : public Stage<T, void> {
 public:
  static constexpr bool stateless = true;

  explicit ToDiskQueue(std::shared_ptr<AnyQueue> queue) : writer_(std::move(queue)) {}

  Ack push(T&& element, auto& next) {
    bytes_.clear();
    detail::write(bytes_, element);
    return writer_.put(bytes_, next.context());
  }
  Ack ready(auto& /*next*/) { return writer_.room(); }
  Future<void> commit() { return writer_.all_written(); }

  [[nodiscard]] bool holding() const { return upstream_ended_ && writer_.is_writing(); }
  void complete(auto& /*next*/) { upstream_ended_ = true; }
  void fail(const std::exception_ptr& /*passed on once all is written*/, auto& next) { complete(next); }
  void end(const std::exception_ptr& /*cause*/) { writer_.stop(); }

 private:
  QueueWriter writer_;
  std::string bytes_;
  bool upstream_ended_ = false;
};

/// The source of a queue, as far as it does not depend on the type of its elements.
class QueueReader {
 public:
  explicit QueueReader(std::shared_ptr<AnyQueue> queue) : queue_(std::move(queue)) {}

  void start();
  void stop();

  /// Whether an element can be read. If not, the stage is woken when one can.
  bool has_element(Context& context) {
    return (position_.number < chunk_.end() && position_.number >= queue_->head()) || move_on(context);
  }
  /// The bytes of that element, in the shape of today's type.
  Bytes take_bytes();
  void advance() { ++position_.number; }
  /// For a catch block. Throws, unless supervision says to pass over an element that cannot be decoded.
  void undecodable(const Context& context);

  std::function<void()> acknowledgement();
  QueuePosition& position() { return position_; }

 private:
  bool move_on(Context& context);
  void wait(Context& context);

  std::shared_ptr<AnyQueue> queue_;
  QueuePosition position_;
  std::uint64_t acknowledged_ = 0;
  QueueChunk chunk_;
  Starvation starvation_;
  bool reading_ = false;
};

template <class T>
class FromDiskQueue : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::complete;

  explicit FromDiskQueue(std::shared_ptr<AnyQueue> queue) : reader_(std::move(queue)) {}

  void start(Context& /*context*/) { reader_.start(); }
  void end(const std::exception_ptr& /*cause*/) { reader_.stop(); }

  Ack ready(auto& next) {
    Context& context = next.context();
    while (next.wants() && reader_.has_element(context)) {
      std::optional<T> element = decode(context);
      reader_.advance();
      if (element) next.push(std::move(*element));
      if (!context.keep_going()) break;
    }
    return Ack::pause;
  }

  std::function<void()> acknowledgement() { return reader_.acknowledgement(); }
  void persist(Archive& archive) { archive(reader_.position()); }

 private:
  std::optional<T> decode(const Context& context) {
    try {
      Reader in = Reader::of_own(reader_.take_bytes());
      std::optional<T> element{std::in_place, detail::read<T>(in)};
      in.expect_end();
      return element;
    } catch (...) {
      reader_.undecodable(context);
      return std::nullopt;
    }
  }

  QueueReader reader_;
};

}  // namespace penstock::detail
