#include <penstock/durable/detail/queue_ends.hpp>

#include <algorithm>

namespace penstock::detail {

Ack QueueWriter::put(std::string_view element, const Context& context) {
  if (queue_->put(writer_, element)) {
    writer_.latest->on_ready([waker = context.waker()](const Future<Offer>& /*written*/) { waker.wake(); });
  }
  if (!writer_.room) return Ack::more;
  writer_.room->on_ready([waker = context.waker()](const Future<Offer>& /*written*/) { waker.wake(); });
  return Ack::pause;
}

Ack QueueWriter::room() {
  for (std::optional<Future<Offer>>* answer : {&writer_.latest, &writer_.room}) {
    if (!*answer || !(*answer)->ready()) continue;
    (*answer)->get();
    answer->reset();
  }
  return writer_.room ? Ack::pause : Ack::more;
}

Future<void> QueueWriter::all_written() const {
  if (writer_.latest) return writer_.latest->then([](Offer /*accepted*/) {});
  const Promise<void> already;
  already.set();
  return already.future();
}

void QueueWriter::stop() const {
  if (writer_.latest) writer_.latest->cancel();
}

void QueueReader::start() {
  position_ = queue_->begin_reading(position_);
  acknowledged_ = position_.number;
  reading_ = true;
}

void QueueReader::stop() {
  if (std::exchange(reading_, false)) queue_->end_reading();
}

bool QueueReader::move_on(Context& context) {
  for (;;) {
    position_.number = std::max({position_.number, chunk_.first, queue_->head()});
    if (position_.number < chunk_.end()) return true;
    std::optional<QueueChunk> next = queue_->take(context);
    if (!next) break;
    starvation_.end();
    chunk_ = std::move(*next);
  }
  wait(context);
  return false;
}

void QueueReader::wait(Context& context) {
  if (context.is_saved() || !queue_->is_jammed()) return starvation_.end();  // a save acknowledges
  const auto plight = [this] {
    return "has read all of the full queue in " + queue_->path() +
           ", and can remove nothing until it is safe (if it waits in a batch, a fold or half a frame, raise "
           "max_bytes, run with Checkpoints, or call forgettable() on that stage)";
  };
  if (starvation_.lasts(context, plight)) queue_->wait_passively(context);
}

Bytes QueueReader::take_bytes() {
  Bytes bytes = std::move(chunk_.elements[position_.number - chunk_.first]);
  return chunk_.translation ? Bytes{chunk_.translation->applied_to(std::move(bytes))} : bytes;
}

void QueueReader::undecodable(const Context& context) {
  const std::exception_ptr error = std::make_exception_ptr(
      Malformed{"cannot decode element " + std::to_string(position_.number) + " of the queue in " +
                queue_->path() + ": " + describe(std::current_exception()) +
                " (it stays in the queue; a supervised source can pass over it)"});
  if (context.supervise(error) == Directive::stop) std::rethrow_exception(error);
  queue_->count_damaged();
}

std::function<void()> QueueReader::acknowledgement() {
  if (std::exchange(acknowledged_, position_.number) == position_.number) return {};
  return [queue = queue_, number = position_.number] { queue->acknowledge(number); };
}

}  // namespace penstock::detail
