#pragma once

#include <penstock/core/codec/codec.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/durable/detail/queue_ends.hpp>
#include <penstock/durable/disk_queue_options.hpp>
#include <penstock/io/io_error.hpp>

#include <filesystem>
#include <memory>

namespace penstock {

/// A bounded queue in a folder, whose elements outlast a crash or a power cut. Any thread may use it. Copies
/// are the same queue, and its folder is locked until they and its blueprints and streams have all gone.
template <Portable T>
class DiskQueue {
 public:
  /// Makes the folder, or opens the queue that is in it. Throws `IoError` if the folder is in use, and
  /// `Malformed` if its elements do not fit `T`.
  DiskQueue(Engine& engine, const std::filesystem::path& folder, const DiskQueueOptions& options = {})
      : queue_(detail::AnyQueue::open(engine, folder, detail::shape<T>(), options)) {}

  /// Never blocks. The answer is `accepted` once the element is on the disk, or `dropped` under
  /// `Overflow::drop_new`. Anything else fails the future. Cancelling it withdraws an element that waits for
  /// room.
  [[nodiscard]] Future<Offer> offer(const T& element) const { return queue_->offer(detail::encode(element)); }

  /// Adds its elements to the queue. Its `Future<void>` is ready once they are all on the disk.
  [[nodiscard]] auto sink(Where where = Where::current()) const {
    return penstock::sink::result_of(
        Blueprint{detail::stage_part<true, true, detail::Fixed<detail::ToDiskQueue<T>>>(
            {"DiskQueue::sink", where}, queue_)});
  }

  /// Emits the elements, oldest first, and then waits for more. An element is removed once it is safe in
  /// every sink. One source of a queue runs at a time.
  [[nodiscard]] auto source(Where where = Where::current()) const {
    return penstock::source::make<detail::FromDiskQueue<T>>({"DiskQueue::source", where}, queue_);
  }

  [[nodiscard]] DiskQueueCounts counts() const { return queue_->counts(); }

 private:
  std::shared_ptr<detail::AnyQueue> queue_;
};

}  // namespace penstock
