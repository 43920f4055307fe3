#pragma once

#include <penstock/core/channel/ring.hpp>
#include <penstock/core/protocol/edge.hpp>
#include <penstock/core/stage.hpp>

#include <iterator>
#include <memory>
#include <utility>

namespace penstock::detail {

template <class T>
std::shared_ptr<Ring> make_ring() {
  const auto destroy = [](void* element) { std::destroy_at(static_cast<T*>(element)); };
  return std::make_shared<Ring>(Ring::Layout{&typeid(T), sizeof(T), alignof(T), destroy});
}

struct Sources {
  template <class T>
  static constexpr Finding in() {
    return requires { typename T::Part; } ? Finding::found : Finding::look_inside;
  }
};

/// The last stage before a boundary.
template <class T>
struct RingWriter : Stage<T, void> {
  static constexpr bool is_boundary = true;
  static constexpr bool stateless = true;

  std::shared_ptr<Ring> ring;

  void start(Context& context) { ring->start_writing(context); }
  Ack ready(auto& next) {
    if (next.context().chain().run->draining()) ring->pass_drain_to(next.context().chain());
    return heed(ring->writable(), next);
  }
  PENSTOCK_INLINE Ack push(T&& element, auto& next) { return heed(ring->write(std::move(element)), next); }
  PENSTOCK_INLINE Ack heed(Ack answer, auto& next) {
    return answer == Ack::stop ? next.fail(ring->stop_cause()) : answer;
  }
  void copy_mark(const Mark& mark) { ring->add_mark(mark); }
  void complete(auto& /*next*/) { ring->close(nullptr); }
  void fail(const std::exception_ptr& error, auto& /*next*/) { ring->close(error); }
  // If it failed itself. When the run is torn down, the reader must not take that for a completion.
  void end(const std::exception_ptr& cause) {
    if (cause) ring->close(cause);
  }
};

/// The first stage after a boundary.
template <class T>
class RingReader : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;
  static constexpr bool is_boundary = true;
  static constexpr bool relays = true;

  explicit RingReader(std::shared_ptr<Ring> ring) : ring_(std::move(ring)) {}
  RingReader(RingReader&&) noexcept = default;
  ~RingReader() {
    if (ring_) ring_->stop(nullptr);  // matters if it never started
  }

  void start(Context& context) { ring_->start_reading(context); }
  void end(const std::exception_ptr& cause) {
    ring_->stop(cause);
    hold_up(nullptr);
  }
  [[nodiscard]] Supply supply() const { return ring_->supply(); }

  void persist(Archive& archive) {
    const auto each = [&](auto put) {
      ring_->for_each_unread([&](const void* at) { put(*static_cast<const T*>(at)); });
    };
    archive.elements<T>(each, [&](T&& element) {
      ring_->make_room();
      ring_->write(std::move(element));
    });
  }

  Ack ready(auto& next) {
    Context& context = next.context();
    ring_->note_polled();
    hold_up(context.chain().run);
    bool caught_up = false;
    while (next.wants()) {
      const Ring::Batch batch = ring_->readable(context);
      caught_up = batch.count == 0;
      if (caught_up) break;
      ring_->pass_marks_on(context);
      T* const first = static_cast<T*>(batch.first);
      std::move_iterator at{first};
      next.push_each(at, std::move_iterator{first + batch.count});
      std::destroy(first, at.base());
      ring_->consumed(static_cast<std::size_t>(at.base() - first), context);
      if (next.wants() && !context.keep_going(0)) {
        ring_->stop_the_clock(context);
        break;
      }
    }
    if (caught_up) hold_up(nullptr);
    if (!caught_up || ring_->has_been_read()) context.chain().note_first_offered();
    const bool is_drained = ring_->drained();
    ring_->pass_marks_on(context);
    return is_drained ? end_as_writer(ring_->failure(), next) : Ack::pause;
  }

 private:
  /// A substream that waits here for its turn is not one that nobody runs.
  void hold_up([[maybe_unused]] Run* run) {
    if constexpr (contains<T, Sources>()) {
      if (run == holding_up_) return;
      (run != nullptr ? run : holding_up_)->note_sources_held_up(run != nullptr);
      holding_up_ = run;
    }
  }

  std::shared_ptr<Ring> ring_;
  Run* holding_up_ = nullptr;
};

}  // namespace penstock::detail
