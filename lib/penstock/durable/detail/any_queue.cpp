#include <penstock/durable/detail/any_queue.hpp>

#include <penstock/core/channel/any_channel.hpp>
#include <penstock/core/log.hpp>

#include <algorithm>

namespace penstock::detail {
namespace {

/// Offers that are not on the disk yet take at most this much memory.
constexpr std::size_t most_unwritten_bytes = 64 << 20;
/// What an offer takes besides its element while it waits for room.
constexpr std::size_t waiting_overhead = 320;

}  // namespace

/// An offer to a full queue. Cancelling its future withdraws it.
struct AnyQueue::Waiting final : Producer {
  void cancel() override {
    const std::shared_ptr<AnyQueue> owner = queue.lock();
    if (!owner) return;
    Lock lock{owner->mutex_};
    if (!place) return;
    const Promise<Offer> withdrawn = owner->remove_waiting(*this);
    try {
      if (!owner->waiting_.empty()) owner->set_job_going();
      owner->admit_waiting();
    } catch (const Error&) {  // no job can start, and the shutdown turns the others away
    }
    lock.unlock();
    withdrawn.fail(failure<Cancelled>("the offer was withdrawn"));
  }

  std::weak_ptr<AnyQueue> queue;
  std::string element;
  Promise<Offer> promise;
  Future<Offer> answer = promise.future();
  std::optional<std::list<std::shared_ptr<Waiting>>::iterator> place;
};

std::shared_ptr<AnyQueue> AnyQueue::open(Engine& engine, const std::string& path, std::string shape,
                                         const DiskQueueOptions& options) {
  require(options.overflow != Overflow::drop_tail && options.overflow != Overflow::drop_buffer,
          "a DiskQueue's overflow is backpressure, drop_new, drop_head or fail");
  const QueueRoom room{options.max_bytes.value, shape};
  auto log = std::make_unique<QueueLog>(Folder::lock(path), std::move(shape), room.segment_bytes());
  auto queue = std::make_shared<AnyQueue>(engine.lasting(), std::move(log), room, options.overflow);
  engine.attach(queue);
  return handle_to(std::move(queue), [](AnyQueue& left) { left.close(); });
}

AnyQueue::AnyQueue(Engine& engine, std::unique_ptr<QueueLog> log, const QueueRoom& room, Overflow overflow)
    : path_(log->path()),
      room_(room),
      overflow_(overflow),
      log_(std::move(log)),
      engine_(&engine),
      bounds_(log_->bounds()),
      head_(bounds_.head),
      counts_{.bytes = log_->bytes()} {}

DiskQueueCounts AnyQueue::counts() const {
  const Lock lock{mutex_};
  DiskQueueCounts now = counts_;
  now.elements = bounds_.end - head();
  now.damaged += undecodable_;
  return now;
}

Future<Offer> AnyQueue::offer(std::string_view element) {
  std::exception_ptr refusal;
  try {
    const Lock lock{mutex_};
    if (gathering_.records.size() + bytes_waiting_ >= most_unwritten_bytes) {
      throw BufferOverflow{"64 MiB of offers are waiting for the queue in " + path_ +
                           " (wait for an answer now and then, or use its sink)"};
    }
    if (const Future<Offer>* answer = enter(element)) return *answer;
  } catch (const Error&) {
    refusal = std::current_exception();
  }
  const Promise<Offer> prompt;
  refusal ? prompt.fail(refusal) : prompt.set(Offer::dropped);
  return prompt.future();
}

bool AnyQueue::put(Writer& writer, std::string_view element) {
  const Lock lock{mutex_};
  if (!writer.failures_before) writer.failures_before = failures_;
  if (writer.failures_before != failures_) std::rethrow_exception(last_failure_);
  const Future<Offer>* const answer = enter(element);
  if (answer == nullptr) return false;
  if (!waiting_.empty()) {
    writer.room = *answer;
  } else if (gathering_.records.size() >= sink_batch_bytes) {
    writer.room = being_written_.value_or(*answer);
  }
  if (writer.latest && writer.latest->outcome() == answer->outcome()) return false;
  writer.latest = *answer;
  return true;
}

/// Returns the answer to come, or null if the element is dropped.
const Future<Offer>* AnyQueue::enter(std::string_view element) {
  if (element.size() > room_.largest_element()) {
    throw BufferOverflow{"an element of " + std::to_string(element.size()) +
                         " bytes is too large for the queue in " + path_ +
                         ", which takes a quarter of max_bytes and at most 256 MiB"};
  }
  set_job_going();
  if (waiting_.empty() && has_room_for(element)) {
    add_to_batch(element);
    return &*gathering_.written;
  }
  if (overflow_ == Overflow::fail) {
    throw BufferOverflow{"the queue in " + path_ + " is full, at " + std::to_string(room_.max_bytes()) +
                         " bytes"};
  }
  if (overflow_ != Overflow::drop_new) return &add_waiting(element);
  ++counts_.dropped;
  return nullptr;
}

void AnyQueue::add_to_batch(std::string_view element) {
  if (!gathering_.written) gathering_.written = gathering_.answers.emplace_back().future();
  add_record(gathering_.records, element);
}

bool AnyQueue::has_room_for(std::string_view element) const {
  const std::size_t unwritten = bytes_being_written_ + gathering_.records.size();
  return room_.fits(counts_.bytes, unwritten + sizeof(RecordHeader) + element.size());
}

const Future<Offer>& AnyQueue::add_waiting(std::string_view element) {
  const auto waiting = std::make_shared<Waiting>();
  waiting->queue = weak_from_this();
  waiting->element = element;
  waiting->promise.produced_by(waiting);
  waiting->place = waiting_.insert(waiting_.end(), waiting);
  bytes_waiting_ += element.size() + waiting_overhead;
  tell_reader_of_jam();
  return waiting->answer;
}

Promise<Offer> AnyQueue::remove_waiting(Waiting& waiting) {
  Promise<Offer> promise = std::move(waiting.promise);
  bytes_waiting_ -= waiting.element.size() + waiting_overhead;
  waiting_.erase(*std::exchange(waiting.place, std::nullopt));
  if (waiting_.empty()) tell_reader_of_jam();
  return promise;
}

void AnyQueue::admit_waiting() {
  while (!waiting_.empty() && has_room_for(waiting_.front()->element)) {
    add_to_batch(waiting_.front()->element);
    gathering_.answers.push_back(remove_waiting(*waiting_.front()));
  }
  tell_reader_of_jam();
}

void AnyQueue::take_all_waiting(Answers& answers) {
  while (!waiting_.empty()) answers.push_back(remove_waiting(*waiting_.front()));
}

QueuePosition AnyQueue::begin_reading(const QueuePosition& restored) {
  Lock lock{mutex_};
  if (reading_) throw Error{"the queue in " + path_ + " has a source running already, and can have only one"};
  if (restored.number > 0 && restored.queue_id != bounds_.queue_id) {
    throw Malformed{"the save was made with another queue than the one now in " + path_ +
                    " (put that queue back, or remove the save)"};
  }
  set_job_going();
  const QueuePosition start{bounds_.queue_id, std::clamp(restored.number, head(), bounds_.end)};
  head_ = start.number;  // since a save is written only once all before it is safe
  reading_ = Reading{start.number};
  ++readings_;
  lock.unlock();

  if (restored.number > 0 && restored.number != start.number) {
    log_message("the queue in " + path_ + " no longer has element " + std::to_string(restored.number) +
                ", where the save was made, and goes on from " + std::to_string(start.number));
  }
  return start;
}

void AnyQueue::end_reading() {
  std::optional<Reading> ended;
  const Lock lock{mutex_};
  ended.swap(reading_);
}

std::optional<QueueChunk> AnyQueue::take(const Context& context) {
  const Lock lock{mutex_};
  if (reading_->failure) std::rethrow_exception(reading_->failure);
  std::optional<QueueChunk> chunk = std::exchange(reading_->chunk, std::nullopt);
  if (!chunk) reading_->waker = context.waker();
  reading_->is_jammed = !chunk && only_the_reader_can_help();
  if (must_read()) set_job_going();
  return chunk;
}

bool AnyQueue::only_the_reader_can_help() const {
  const bool is_all_read = !reading_->chunk && reading_->from >= bounds_.end;
  const bool is_at_rest = gathering_.records.empty() && !being_written_ && head() == bounds_.head;
  return overflow_ == Overflow::backpressure && !waiting_.empty() && is_all_read && is_at_rest;
}

void AnyQueue::tell_reader_of_jam() const {
  if (reading_ && reading_->is_jammed != only_the_reader_can_help()) reading_->waker.wake();
}

bool AnyQueue::is_jammed() const {
  const Lock lock{mutex_};
  return reading_->is_jammed;
}

void AnyQueue::wait_passively(const Context& context) {
  const Lock lock{mutex_};
  if (only_the_reader_can_help()) reading_->waker = context.passive_waker();
}

void AnyQueue::acknowledge(std::uint64_t number) try {
  const Lock lock{mutex_};
  if (number <= head()) return;
  head_ = std::min(number, bounds_.end);
  tell_reader_of_jam();
  set_job_going();
} catch (const Error&) {  // no job can start, as during a shutdown, so `close` does it
}

void AnyQueue::count_damaged() {
  const Lock lock{mutex_};
  ++undecodable_;
}

void AnyQueue::abort() { turn_away("the runtime shut down while an offer waited for room in a queue"); }

void AnyQueue::turn_away(const char* reason) {
  Answers answers;
  Lock lock{mutex_};
  engine_ = nullptr;
  take_all_waiting(answers);
  lock.unlock();
  for (const Promise<Offer>& answer : answers) answer.fail(failure<Aborted>(reason));
}

// It does the last rounds itself, since its job may be waiting for a thread.
void AnyQueue::close() noexcept {
  if (process_.forked()) return;
  turn_away("the last handle of a queue went while an offer waited for room in it");
  while (do_round()) {
  }
  const std::lock_guard lock{log_mutex_};
  log_->sync_bounds();
  log_.reset();
}

}  // namespace penstock::detail
