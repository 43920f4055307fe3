#pragma once

// A source that acknowledges, a sink that commits, and saves in memory.

#include <penstock/core/awaited.hpp>
#include <penstock/core/checkpoint/save_plan.hpp>
#include <penstock/core/operator.hpp>
#include <support/stream_test.hpp>

#include <atomic>
#include <climits>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace penstock {

/// The numbers from 0, as a broker would keep them. Copies share it.
class NumberLog {
 public:
  /// Its source has the numbers below `end` from now on. `last` says that it gets no more.
  void extend_to(int end, bool last = false) const {
    const std::lock_guard lock{state_->mutex};
    state_->end = end;
    state_->is_complete = last;
    state_->reader.wake();
  }
  /// All numbers below this are.
  [[nodiscard]] int acknowledged() const { return state_->acknowledged; }
  [[nodiscard]] Source<int> source() const { return source::stage(Read{{}, state_}); }

 private:
  struct State {
    std::mutex mutex;
    int end = 0;
    bool is_complete = false;
    Waker reader;
    std::atomic<int> acknowledged{0};
  };

  struct Read : Stage<void, int> {
    static constexpr AtShutdown at_shutdown = AtShutdown::complete;

    std::shared_ptr<State> log;
    int at = 0;
    int marked = 0;

    void start(Context& context) {
      const std::lock_guard lock{log->mutex};
      log->reader = context.waker();
    }
    void end(const std::exception_ptr& /*cause*/) const {
      const std::lock_guard lock{log->mutex};
      log->reader = {};
    }
    Ack ready(auto& next) {
      std::unique_lock lock{log->mutex};
      if (at >= log->end) return log->is_complete ? Ack::stop : Ack::pause;
      lock.unlock();
      return next.wants() ? next.push(at++) : Ack::pause;
    }
    std::function<void()> acknowledgement() {
      if (std::exchange(marked, at) == at) return {};
      return
          [state = log, position = at] { EXPECT_LT(state->acknowledged.exchange(position), position + 1); };
    }
    void persist(Archive& archive) { archive(at); }
  };

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// Keeps every save of its runs, and starts each run from the last.
class SavesInMemory final : public SavePlan {
 public:
  explicit SavesInMemory(const CheckpointOptions& options = {}) : SavePlan(options) {}
  /// It starts from that save.
  SavesInMemory(std::string save, const CheckpointOptions& options) : SavePlan(options) {
    all_->push_back(std::move(save));
  }

  /// Legal while no run is saving.
  [[nodiscard]] const std::vector<std::string>& all() const { return *all_; }

  [[nodiscard]] std::unique_ptr<detail::SaveTarget> open() const override {
    return std::make_unique<Target>(all_);
  }

 private:
  using All = std::shared_ptr<std::vector<std::string>>;

  struct Target final : detail::SaveTarget {
    explicit Target(All saves) : all(std::move(saves)) {}

    std::optional<detail::Save> load() override {
      return all->empty() ? std::nullopt : std::optional{detail::decode_save(Bytes::copy_of(all->back()))};
    }
    Future<void> store(detail::Save save, Context& /*context*/) override {
      all->push_back(detail::encode_save(save));
      const Promise<void> stored;
      stored.set();
      return stored.future();
    }

    All all;
  };

  All all_ = std::make_shared<std::vector<std::string>>();
};

}  // namespace penstock
