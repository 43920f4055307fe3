#pragma once

// What a stage holds of a stream: its incoming or its outgoing elements.

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/remote/codec.hpp>
#include <penstock/remote/detail/adapters.hpp>
#include <penstock/remote/detail/stream.hpp>
#include <penstock/remote/detail/timed_coder.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace penstock::remote::detail {

inline bool is_forgettable(const Context& context) {
  return context.attributes() && context.attributes()->forgettable;
}

/// Decodes what arrives, and grants credit for what has been read.
class Inflow {
 public:
  void start(std::shared_ptr<Stream> stream, const Context& context, std::optional<Translation> adapter = {});
  void stop(const std::exception_ptr& cause);

  /// Grants the first credit, if it has not yet. Until then the other side produces nothing.
  void ask();
  /// Whether an element can be read. If not, the stage is woken when that or `ended` changes.
  bool has_element() { return (left_ > 0 && !stream_->cut()) || take_batch(); }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] const std::exception_ptr& failure() const { return failure_; }

  template <class T>
  T read() {
    try {
      reader_.begin_element();
      T element = decode<T>();
      ++read_.elements;
      ++read_count_;
      if (--left_ == 0 || read_.elements == half_window_) give_back();
      return element;
    } catch (...) {
      throw_undecodable();
    }
  }

  /// Emits what has arrived, as far as it is wanted.
  template <class T>
  void emit(auto& next) {
    if (next.wants()) ask();
    while (has_element() && next.wants()) {
      next.push(read<T>());
      if (!next.context().keep_going()) return;
    }
  }

  [[nodiscard]] Stream& stream() const { return *stream_; }
  [[nodiscard]] const Context& context() const { return *context_; }
  [[nodiscard]] std::uint64_t read_count() const { return read_count_; }

  /// Tells the peer that all that has been read is safe. Empty unless the peer wants that, and some is new.
  std::function<void()> acknowledgement() { return acknowledgement_of(read_count_); }
  std::function<void()> acknowledgement_of(std::uint64_t count);

  struct Gathered {
    std::uint64_t count = 0;  ///< of all elements so far, read or not
    bool is_all = false;
    std::exception_ptr failure{};
  };
  /// For a save: takes in all that has arrived.
  Gathered gather();
  /// Saves `restored`, and then the unread ones of the first `count` elements that have been gathered. A
  /// restored run has all those in `restored`.
  template <class T>
  void persist(Archive& archive, Fifo<T>& restored, std::uint64_t count) const {
    const auto each = [&](auto put) {
      for (std::size_t i = 0; i < restored.size(); ++i) put(restored[i]);
      for (Inflow copy = *this; copy.step_to_unread(count);) put(copy.decode<T>());
    };
    archive.elements<T>(each, [&](T&& element) { restored.push(std::move(element)); });
  }

 private:
  class Receipt;

  template <class T>
  T decode() {
    if constexpr (std::same_as<T, TimedElement>) {
      return timed_.read(reader_, adapter_);
    } else {
      return detail::read<T>(adapter_ ? adapt_next() : reader_);
    }
  }
  bool take_batch();
  void begin_batch(Data batch);
  bool step_to_unread(std::uint64_t count);
  void heed_watch();
  [[nodiscard]] std::exception_ptr failure_of_cut() const;
  /// A reader of the next element, translated.
  Reader& adapt_next();
  void give_back();
  [[noreturn]] void throw_undecodable() const;

  std::shared_ptr<Stream> stream_;
  const Context* context_ = nullptr;
  Reader reader_;
  std::optional<Translation> adapter_;
  Reader adapted_;
  TimedCoder timed_;
  std::uint32_t left_ = 0;  // of the batch
  std::uint32_t batch_bytes_ = 0;
  std::uint32_t half_window_ = 0;
  Credit read_;  // and not yet granted anew
  bool asked_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;

  std::uint64_t read_count_ = 0;
  std::uint64_t marked_count_ = 0;  // when it last asked for a mark
  std::shared_ptr<Receipt> receipt_;
  Fifo<Data> gathered_;
};

/// Emits what a save has left over. Returns whether that is all out.
template <class T>
bool emit_restored(Fifo<T>& restored, auto& next) {
  while (!restored.empty() && next.wants()) next.push(restored.pop());
  return restored.empty();
}

/// Does both, either of which may be empty.
std::function<void()> both(std::function<void()> first, std::function<void()> second);

/// Encodes what is sent.
class Outflow {
 public:
  void start(std::shared_ptr<Stream> stream, const Context& context,
             std::optional<Translation> adapter = {}) {
    stream_ = std::move(stream);
    adapter_ = std::move(adapter);
    is_forgettable_ = is_forgettable(context);
    stream_->on_room(context.waker());
  }
  void stop() {
    if (stream_) stream_->on_room({});
  }

  template <class T>
  Ack put(T&& element) {
    bytes_.clear();
    if constexpr (std::same_as<penstock::detail::forms::Form<T>, penstock::detail::forms::TextForm<T>>) {
      if (element.size() >= long_bytes) {
        put_size(bytes_, element.size());
        return stream_->put(bytes_, to_bytes(std::forward<T>(element)));
      }
    }
    write(bytes_, element);
    if (adapter_) bytes_ = adapter_->applied_to(Bytes::copy_of(bytes_));
    return stream_->put(bytes_);
  }

  Ack put(TimedElement&& element) {
    bytes_.clear();
    timed_.write(bytes_, element, adapter_);
    return stream_->put(bytes_);
  }

  /// Has the peer's word on all that has been put decide the fate of `mark`.
  void copy_mark(const Mark& mark) const {
    if (stream_ && !is_forgettable_) stream_->follow(mark);
  }

  /// Ends it as the stage's upstream has ended, unless that only seems complete because of a shutdown.
  void finish(const std::exception_ptr& failure, const Context& context) const;

  [[nodiscard]] Stream& stream() const { return *stream_; }

 private:
  std::shared_ptr<Stream> stream_;
  std::optional<Translation> adapter_;
  TimedCoder timed_;
  std::string bytes_;
  bool is_forgettable_ = false;
};

}  // namespace penstock::remote::detail
