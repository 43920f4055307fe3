// The job of a queue, which does on the disk what its callers have left for it.
#include <penstock/durable/detail/any_queue.hpp>

#include <penstock/core/log.hpp>

#include <algorithm>
#include <chrono>
#include <thread>

namespace penstock::detail {

/// What the job does between two looks at the queue, and what comes of it.
struct AnyQueue::Round {
  Batch batch;
  std::uint64_t head = 0;
  std::optional<std::uint64_t> read_from;
  std::uint64_t reading = 0;

  std::exception_ptr write_failure;
  std::exception_ptr read_failure;
  std::optional<QueueChunk> chunk;
  Waker reader;
};

bool AnyQueue::must_drop() const {
  const bool nothing_else_helps = gathering_.records.empty() && head() == bounds_.head;
  return overflow_ == Overflow::drop_head && !waiting_.empty() && nothing_else_helps;
}

bool AnyQueue::must_read() const {
  return reading_ && !reading_->chunk && !reading_->failure && reading_->from < bounds_.end;
}

/// Throws if the engine takes no more jobs.
void AnyQueue::set_job_going() {
  if (process_.forked()) throw Error{used_after_fork};
  if (engine_ == nullptr) throw Aborted{"the runtime of the queue in " + path_ + " has shut down"};
  if (job_is_going_) return;
  const Future<void> job = engine_->spawn_blocking([self = shared_from_this()] {
    while (self->do_round()) {
    }
  });
  if (job.ready()) job.get();  // it was refused, since one that runs first needs the lock
  job_is_going_ = true;
}

/// Waits briefly while offers keep coming. Otherwise a burst would take two syncs, one for its first few.
void AnyQueue::let_a_burst_end() const {
  using namespace std::chrono_literals;
  const auto now = std::chrono::steady_clock::now;
  const auto gathered = [this] {
    const Lock lock{mutex_};
    return gathering_.records.size();
  };
  const auto latest = now() + 500us;
  for (std::size_t before = 0; now() < latest;) {
    const std::size_t size = gathered();
    if (std::exchange(before, size) == size) return;
    for (const auto next_look = now() + 10us; now() < next_look;) std::this_thread::yield();
  }
}

/// Returns false if there was nothing to do.
bool AnyQueue::do_round() {
  let_a_burst_end();
  Round round;
  {
    const std::lock_guard lock{log_mutex_};
    if (!begin_round(round)) return false;
    work_on_disk(round);
    end_round(round);
  }
  round.reader.wake();
  for (const Promise<Offer>& answer : round.batch.answers) {
    round.write_failure ? answer.fail(round.write_failure) : answer.set(Offer::accepted);
  }
  return true;
}

bool AnyQueue::begin_round(Round& round) {
  const Lock lock{mutex_};
  job_is_going_ =
      log_ && (!gathering_.records.empty() || head() > bounds_.head || must_read() || must_drop());
  if (!job_is_going_) return false;

  if (must_drop()) {
    const std::uint64_t new_head = std::max(head(), log_->end_of_oldest());
    counts_.dropped += new_head - head();
    head_ = new_head;
  }
  round.head = head();
  round.batch = std::exchange(gathering_, {std::move(spare_records_), {}, {}});
  bytes_being_written_ = round.batch.records.size();
  being_written_ = round.batch.written;
  if (must_read()) round.read_from = reading_->from;
  round.reading = readings_;
  return true;
}

void AnyQueue::work_on_disk(Round& round) noexcept {
  try {
    log_->remove_before(round.head);  // first, since that may free a full disk
    log_->append(round.batch.records);
  } catch (...) {
    round.write_failure = std::current_exception();
    if (round.batch.answers.empty()) log_exception("a queue cannot remove what is acknowledged: ");
  }
  try {
    if (round.read_from) round.chunk = log_->read(*round.read_from);
  } catch (...) {
    round.read_failure = std::current_exception();
  }
}

void AnyQueue::end_round(Round& round) {
  const Lock lock{mutex_};
  bounds_ = log_->bounds();
  counts_.bytes = log_->bytes();
  counts_.damaged = log_->damaged();
  bytes_being_written_ = 0;
  being_written_.reset();
  round.batch.records.clear();
  spare_records_ =
      round.batch.records.capacity() <= 2 * sink_batch_bytes ? std::move(round.batch.records) : "";

  if (round.write_failure) {
    ++failures_;
    last_failure_ = round.write_failure;
    Answers& failed = round.batch.answers;
    for (Promise<Offer>& answer : std::exchange(gathering_, {}).answers) failed.push_back(std::move(answer));
    take_all_waiting(failed);
  }
  admit_waiting();

  if (round.read_from && reading_ && round.reading == readings_) {
    if (round.chunk) reading_->from = round.chunk->end();
    reading_->chunk = std::move(round.chunk);
    reading_->failure = round.read_failure;
    round.reader = std::move(reading_->waker);
  }
}

}  // namespace penstock::detail
