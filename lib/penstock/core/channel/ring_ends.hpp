#pragma once

#include <penstock/core/channel/ring.hpp>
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

/// The last stage before a boundary.
template <class T>
struct RingWriter : Stage<T, void> {
  static constexpr bool is_boundary = true;
  std::shared_ptr<Ring> ring;

  void start(Context& context) { ring->start_writing(context); }
  Ack ready(auto& next) { return heed(ring->writable(), next); }
  PENSTOCK_INLINE Ack push(T&& element, auto& next) { return heed(ring->write(std::move(element)), next); }
  PENSTOCK_INLINE Ack heed(Ack answer, auto& next) {
    return answer == Ack::stop ? next.fail(ring->stop_cause()) : answer;
  }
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

  explicit RingReader(std::shared_ptr<Ring> ring) : ring_(std::move(ring)) {}
  RingReader(RingReader&&) noexcept = default;
  ~RingReader() {
    if (ring_) ring_->stop(nullptr);  // matters if it never started
  }

  void start(Context& context) { ring_->start_reading(context); }
  void end(const std::exception_ptr& cause) { ring_->stop(cause); }

  Ack ready(auto& next) {
    const Context& context = next.context();
    while (next.wants()) {
      const Ring::Batch batch = ring_->readable(context);
      if (batch.count == 0) break;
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
    return ring_->drained() ? next.fail(ring_->failure()) : Ack::pause;
  }

 private:
  std::shared_ptr<Ring> ring_;
};

}  // namespace penstock::detail
