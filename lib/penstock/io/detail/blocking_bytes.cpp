#include <penstock/io/detail/blocking_bytes.hpp>

#include <penstock/core/fifo.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/support/recycler.hpp>

#include <mutex>
#include <vector>

namespace penstock::detail {
namespace {

constexpr std::size_t chunks_ahead = 8;
constexpr std::size_t bytes_behind = std::size_t{256} * 1024;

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
    error = std::move(failure);
    lock.unlock();
    waker.wake();
  }

  std::mutex mutex;
  std::stop_source stop;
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
  void work(Lock& lock, const Waker& waker) override {
    while (chunks.size() < chunks_ahead && !ended && !dry && !stop.stop_requested()) {
      lock.unlock();
      std::optional<Bytes> chunk = reader->read(stop.get_token());
      if (chunk && chunk->empty()) reader.reset();
      lock.lock();
      dry = !chunk;
      ended = !reader;
      if (chunk) chunks.push(std::move(*chunk));
      if (chunks.size() == 1) waker.wake();
    }
  }

  std::unique_ptr<BlockingReader> reader;
  Fifo<Bytes> chunks;
  bool dry = false;
  bool ended = false;
};

class ReadAhead final : public ByteReader {
 public:
  ReadAhead(std::unique_ptr<BlockingReader> reader, Duration pause) : pause_(pause) {
    shared_->reader = std::move(reader);
  }
  ~ReadAhead() override { shared_->stop.request_stop(); }

  std::optional<Bytes> read(Context& context) override {
    Ahead& shared = *shared_;
    Lock lock{shared.mutex};
    std::optional<Bytes> chunk;
    if (!shared.chunks.empty()) {
      chunk = shared.chunks.pop();
    } else if (shared.error) {
      std::rethrow_exception(shared.error);
    } else if (shared.dry) {
      if (!retry_at_) retry_at_ = later(context.now(), pause_);
      if (!context.reached(*retry_at_)) return std::nullopt;
      retry_at_.reset();
      shared.dry = false;
    }
    if (shared.chunks.size() <= chunks_ahead / 2 && !shared.ended && !shared.dry && !shared.error) {
      shared.launch(std::move(lock), context);
    }
    return chunk;
  }

 private:
  std::shared_ptr<Ahead> shared_ = std::make_shared<Ahead>();
  Duration pause_;
  std::optional<TimePoint> retry_at_;
};

struct Behind final : Handover {
  struct Batch {
    std::string bytes;
    std::vector<std::size_t> ends;
    [[nodiscard]] bool full() const {
      return bytes.size() + ends.size() * sizeof(std::size_t) >= bytes_behind;
    }
  };

  void work(Lock& lock, const Waker& waker) override {
    if (!opened) {
      lock.unlock();
      writer->open(stop.get_token());
      lock.lock();
      opened = true;
    }
    while (!collecting.bytes.empty()) {
      std::swap(collecting, writing);
      lock.unlock();
      if (writing.full()) waker.wake();
      writer->write(writing.bytes, writing.ends, stop.get_token());
      writing.bytes.clear();
      writing.ends.clear();
      lock.lock();
    }
    if (!closing) return;
    lock.unlock();
    writer->close();
    writer.reset();
    lock.lock();
    closed = true;
  }

  std::unique_ptr<BlockingWriter> writer;
  Batch collecting;
  Batch writing;
  bool opened = false;
  bool closing = false;
  bool closed = false;
};

class WriteBehind final : public ByteWriter {
 public:
  explicit WriteBehind(std::unique_ptr<BlockingWriter> writer) { shared_->writer = std::move(writer); }
  ~WriteBehind() override { shared_->stop.request_stop(); }

  bool ready(Context& context) override {
    Lock lock = lock_unless_failed();
    if (shared_->opened) return true;
    shared_->launch(std::move(lock), context);
    return false;
  }

  std::size_t write(std::string_view bytes, Context& context) override {
    Lock lock = lock_unless_failed();
    Behind::Batch& batch = shared_->collecting;
    if (batch.full()) return 0;
    batch.ends.push_back(batch.bytes.append(bytes).size());
    shared_->launch(std::move(lock), context);
    return bytes.size();
  }

  bool finish(bool /*whole*/, Context& context) override {
    Lock lock = lock_unless_failed();
    if (shared_->closed) return true;
    shared_->closing = true;
    shared_->launch(std::move(lock), context);
    return false;
  }

 private:
  Lock lock_unless_failed() {
    Lock lock{shared_->mutex};
    if (shared_->error) std::rethrow_exception(shared_->error);
    return lock;
  }

  std::shared_ptr<Behind> shared_ = std::make_shared<Behind>();
};

}  // namespace

std::unique_ptr<ByteReader> read_ahead(std::unique_ptr<BlockingReader> reader, Duration pause) {
  return std::make_unique<ReadAhead>(std::move(reader), pause);
}

std::unique_ptr<ByteWriter> write_behind(std::unique_ptr<BlockingWriter> writer) {
  return std::make_unique<WriteBehind>(std::move(writer));
}

}  // namespace penstock::detail
