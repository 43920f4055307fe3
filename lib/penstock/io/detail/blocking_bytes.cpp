#include <penstock/io/detail/blocking_bytes.hpp>

#include <penstock/core/fifo.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/support/recycler.hpp>
#include <penstock/core/support/timed_wait.hpp>
#include <penstock/format/detail/saving.hpp>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <vector>

namespace penstock::detail {
namespace {

constexpr std::size_t chunks_ahead = 8;
constexpr std::size_t bytes_behind = std::size_t{256} * 1024;
constexpr std::chrono::microseconds time_to_gather{200};

using Lock = std::unique_lock<std::mutex>;

/// What a stage shares with its job on the pool. There is one job at a time, and only while it has
/// work, so an idle stream takes no thread.
struct Handover : std::enable_shared_from_this<Handover> {
  virtual ~Handover() = default;

  /// Runs on the pool with the lock held, which it lets go for each blocking call.
  virtual void work(Lock& lock, const Waker& waker) = 0;

  /// Starts a job unless one is running. Lets go of the lock.
  void launch(Lock lock, const Context& context);

  void run(const Waker& waker) {
    Lock lock{mutex};
    std::exception_ptr failure;
    try {
      work(lock, waker);
    } catch (...) {
      failure = std::current_exception();
      if (!lock.owns_lock()) lock.lock();
    }
    conclude(std::move(lock), std::move(failure), waker);
  }

  void conclude(Lock lock, std::exception_ptr failure, const Waker& waker) {
    running = false;
    error = failure;
    const std::optional<Promise<void>> unkept = failure ? std::exchange(commit, std::nullopt) : std::nullopt;
    lock.unlock();
    if (unkept) {
      unkept->fail(failure);
      static_cast<void>(unkept->future().error());  // the stage fails with it, and may never look at this
    }
    waker.wake();
  }

  /// For the stage, with the lock held: whether a job may be launched, as far as `wait` goes.
  bool wait_is_over(FileWaiter& waiter, Context& context) {
    if (wait && !running && waiter.over(*wait, context)) wait.reset();
    return !wait;
  }

  std::mutex mutex;
  std::optional<FileWait> wait;         // why the last job left work undone
  std::optional<Promise<void>> commit;  // that a writer owes
  std::exception_ptr error;
  bool running = false;
};

class HandoverJob final : public BlockingJob {
 public:
  HandoverJob(std::shared_ptr<Handover> handover, const Context& context)
      : BlockingJob(context.label().where, false), handover_(std::move(handover)), waker_(context.waker()) {
    hold(context.lease());
  }

 private:
  void run() noexcept override {
    handover_->run(waker_);
    leave();
  }
  void refuse(const std::exception_ptr& error) noexcept override {
    handover_->conclude(Lock{handover_->mutex}, error, waker_);
    leave();
  }

  // The lease goes last: the run's future is ready only once the file is closed.
  void leave() {
    handover_.reset();
    waker_ = Waker{};
    lease_ = Lease{};
  }

  std::shared_ptr<Handover> handover_;
  Waker waker_;
};

void Handover::launch(Lock lock, const Context& context) {
  if (std::exchange(running, true)) return;
  lock.unlock();
  context.engine().blocking_pool().submit(
      std::allocate_shared<HandoverJob>(Recycling<char>{}, shared_from_this(), context));
}

struct Ahead final : Handover {
  struct Chunk {
    Bytes bytes;
    std::any position_after;
  };

  void work(Lock& lock, const Waker& waker) override {
    while (chunks.size() < chunks_ahead && !ended && !wait && !unwanted) {
      lock.unlock();
      BlockingReader::Result result = reader->read();
      Bytes* const chunk = std::get_if<Bytes>(&result);
      std::any after = tracks ? reader->position() : std::any{};
      if (chunk != nullptr && chunk->empty()) reader.reset();
      lock.lock();
      ended = !reader;
      if (chunk == nullptr) {
        wait = std::get<FileWait>(result);
        if (chunks.empty()) position = std::move(after);
      } else {
        chunks.push({std::move(*chunk), std::move(after)});
        if (chunks.size() == 1) waker.wake();
      }
    }
  }

  std::unique_ptr<BlockingReader> reader;
  Fifo<Chunk> chunks;
  std::any position;  // before the chunks
  bool tracks = false;
  bool ended = false;
  std::atomic<bool> unwanted{false};
};

class ReadAhead final : public PositionedReader {
 public:
  explicit ReadAhead(std::unique_ptr<BlockingReader> reader) { shared_->reader = std::move(reader); }
  ~ReadAhead() override { shared_->unwanted = true; }

  std::optional<Bytes> read(Context& context) override {
    Ahead& shared = *shared_;
    Lock lock{shared.mutex};
    std::optional<Bytes> chunk;
    if (!shared.chunks.empty()) {
      Ahead::Chunk oldest = shared.chunks.pop();
      chunk = std::move(oldest.bytes);
      shared.position = std::move(oldest.position_after);
    } else if (shared.error) {
      std::rethrow_exception(shared.error);
    } else if (!shared.wait_is_over(waiter_, context)) {
      return std::nullopt;
    }
    if (shared.chunks.size() <= chunks_ahead / 2 && !shared.ended && !shared.wait && !shared.error) {
      shared.launch(std::move(lock), context);
    }
    return chunk;
  }

  void track() override {
    shared_->tracks = true;
    shared_->position = shared_->reader->position();
  }
  [[nodiscard]] std::any position() const override {
    const Lock lock{shared_->mutex};
    return shared_->position;
  }

 private:
  std::shared_ptr<Ahead> shared_ = std::make_shared<Ahead>();
  FileWaiter waiter_;
};

struct Behind final : Handover {
  struct Batch {
    std::string bytes;
    std::vector<std::size_t> ends;
    bool headed = false;

    [[nodiscard]] bool empty() const { return ends.empty(); }
    [[nodiscard]] bool full() const {
      return bytes.size() + ends.size() * sizeof(std::size_t) >= bytes_behind;
    }
    void clear() {
      bytes.clear();
      ends.clear();
      headed = false;
    }
  };

  void work(Lock& lock, const Waker& waker) override {
    if (!opened) {
      lock.unlock();
      const std::optional<FileWait> busy = writer->open();
      lock.lock();
      wait = busy;
      opened = !busy;
    }
    while (!wait) {
      if (writing.empty()) {
        std::swap(collecting, writing);
        covers_commit = commit.has_value();
      }
      write_and_tend(lock, waker);
      if (covers_commit && !wait) keep_commit(lock);
      if (wait || (collecting.empty() && !commit)) break;
      // More came during the write, so the stream is fast. To keep taking scraps would only slow it down.
      wait_by(gathered, lock, std::chrono::steady_clock::now() + time_to_gather,
              [this] { return collecting.full() || closing || commit; });
    }
    if (wait || !closing) return;
    const bool commits = commits_at_close;
    lock.unlock();
    if (commits) writer->commit();
    writer->close();
    writer.reset();
    lock.lock();
    due.reset();
    closed = true;
    if (commit) keep_commit(lock);
  }

  void keep_commit(Lock& lock) {
    lock.unlock();
    if (writer) writer->commit();
    lock.lock();
    covers_commit = false;
    const Promise<void> kept = *std::exchange(commit, std::nullopt);
    lock.unlock();
    kept.set();
    lock.lock();
  }

  void write_and_tend(Lock& lock, const Waker& waker) {
    lock.unlock();
    if (writing.full()) waker.wake();
    std::optional<FileWait> unfinished;
    if (!writing.empty()) unfinished = writer->write({writing.bytes.data(), writing.ends}, writing.headed);
    if (!unfinished) writing.clear();
    const std::optional<TimePoint> next_due = writer->tend();
    lock.lock();
    wait = unfinished;
    due = next_due;
  }

  std::unique_ptr<BlockingWriter> writer;
  Batch collecting;
  Batch writing;
  std::condition_variable gathered;
  std::optional<TimePoint> due;  // when the writer is to be tended
  bool covers_commit = false;    // all that `commit` is for is safe once `writing` is
  bool opened = false;
  bool closing = false;
  bool commits_at_close = false;  // as a mark may come too late for a commit of its own
  bool closed = false;
};

class WriteBehind final : public CommittingWriter {
 public:
  explicit WriteBehind(std::unique_ptr<BlockingWriter> writer) { shared_->writer = std::move(writer); }

  bool ready(Context& context) override {
    Behind& shared = *shared_;
    Lock lock = lock_unless_failed();
    has_said_ready_ = shared.opened;
    const bool has_work = !shared.opened || shared.wait || (shared.due && context.reached(*shared.due));
    if (has_work && shared.wait_is_over(waiter_, context)) shared.launch(std::move(lock), context);
    return has_said_ready_;
  }

  void next_is_heading() override { heading_ = true; }

  std::size_t write(std::string_view bytes, Context& context) override {
    Lock lock = lock_unless_failed();
    Behind::Batch& batch = shared_->collecting;
    if (batch.full() || (heading_ && !batch.empty())) return 0;
    if (std::exchange(heading_, false)) batch.headed = true;
    batch.ends.push_back(batch.bytes.append(bytes).size());
    if (batch.full()) shared_->gathered.notify_one();
    if (!shared_->running && !shared_->wait) shared_->launch(std::move(lock), context);
    return bytes.size();
  }

  bool finish(bool /*whole*/, Context& context) override {
    Lock lock = lock_unless_failed();
    if (shared_->closed) return true;
    shared_->closing = true;
    shared_->commits_at_close = is_behind_acknowledgements(context);
    shared_->gathered.notify_one();
    if (!shared_->wait) shared_->launch(std::move(lock), context);
    return false;
  }

  // A file that is not open yet has been given nothing. One that is being closed is left to end first. One
  // that has just opened is about to be given what a flow emits unasked, which must precede the first save.
  [[nodiscard]] bool is_flushed() const override {
    const Behind& shared = *shared_;
    const Lock lock{shared_->mutex};
    const bool is_idle = !shared.running && !shared.closing && !shared.error;
    return is_idle && (has_said_ready_ || shared.wait) && shared.collecting.empty() && shared.writing.empty();
  }

  Future<void> commit(Context& context) override {
    Lock lock = lock_unless_failed();
    const Promise<void> done;
    if (!shared_->opened || shared_->closed) {
      done.set();
      return done.future();
    }
    shared_->commit = done;
    shared_->gathered.notify_one();
    if (!shared_->wait) shared_->launch(std::move(lock), context);
    return done.future();
  }

  WritePosition position() override { return shared_->writer->position(); }

 private:
  Lock lock_unless_failed() {
    Lock lock{shared_->mutex};
    if (shared_->error) std::rethrow_exception(shared_->error);
    return lock;
  }

  std::shared_ptr<Behind> shared_ = std::make_shared<Behind>();
  FileWaiter waiter_;
  bool has_said_ready_ = false;
  bool heading_ = false;
};

}  // namespace

std::unique_ptr<PositionedReader> read_ahead(std::unique_ptr<BlockingReader> reader) {
  return std::make_unique<ReadAhead>(std::move(reader));
}

std::unique_ptr<CommittingWriter> write_behind(std::unique_ptr<BlockingWriter> writer) {
  return std::make_unique<WriteBehind>(std::move(writer));
}

}  // namespace penstock::detail
