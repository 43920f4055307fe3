#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/remote/detail/flows.hpp>
#include <penstock/remote/workers.hpp>

#include <list>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <vector>

namespace penstock::remote::detail {

struct SpreadPlan {
  std::shared_ptr<Outbox> outbox;
  Workers workers;
  Open request;
  SpreadOptions options;
};

/// Deals encoded elements to the workers of a spread flow, and knows what each of them owes.
class Dispatcher {
 public:
  struct Job {
    std::string bytes;
    std::optional<std::size_t> partition;
  };

  struct Worker {
    std::shared_ptr<Stream> stream;
    Inflow results{};
    Outflow elements{};
    Fifo<std::pair<std::uint64_t, Job>> owed{};  ///< by number, and with bytes only if repeatable
    TimePoint waiting_since{};
    std::size_t partitions = 0;
    bool newcomer = false;  ///< it was added to a running stream, and has had no element yet
    bool finished = false;
  };

  explicit Dispatcher(SpreadPlan plan) : plan_(std::move(plan)) {}

  void start(Context& context);
  void stop(const std::exception_ptr& cause);

  /// Whether results are matched to elements, which needs a flow with one for each.
  [[nodiscard]] bool counts() const { return plan_.options.ordered || plan_.options.repeatable; }
  [[nodiscard]] bool ordered() const { return plan_.options.ordered; }
  /// Whether it takes another element, when `emitted` results have been passed on.
  [[nodiscard]] bool has_room(std::uint64_t emitted) const;

  /// An empty string for the next element, with the room of an earlier one.
  std::string blank();
  /// Where the maps of this stage get their nodes, so that they use them again.
  [[nodiscard]] std::pmr::memory_resource* pool() const { return pool_.get(); }

  void add(std::string element, std::optional<std::size_t> hash);
  void close() { closed_ = true; }
  /// The number of the element that the worker's next result is for.
  std::uint64_t settle(Worker& worker);
  /// Has workers join and leave, and gives them what waits. Throws if the stream must fail.
  void advance();
  /// Whether the input has ended, and every result has been read.
  [[nodiscard]] bool done() const { return closed_ && waiting_.empty() && workers.empty(); }

  [[nodiscard]] std::uint64_t added() const { return added_; }
  /// Whether the first `count` elements have been given to workers, and answered if results are counted.
  [[nodiscard]] bool is_past(std::uint64_t count) const;
  void copy_mark(const Mark& mark);
  /// For all results that have been read.
  std::function<void()> acknowledgement();
  [[nodiscard]] bool is_saved() const { return is_saved_; }

  std::list<Worker> workers;

 private:
  void admit();
  bool retire(Worker& worker);
  void go_on_without(Worker& worker, const std::exception_ptr& failure);
  void refuse_state_in_saves();
  void deal();
  void give(Worker& worker, std::uint64_t number, Job job);
  Worker& owner_of(std::size_t partition);
  /// Of those that are free; null if none is.
  Worker* least_busy();
  [[nodiscard]] bool is_free(Worker& worker) const;
  void check_patience();

  SpreadPlan plan_;
  Context* context_ = nullptr;
  std::shared_ptr<const Waker> waker_;
  std::size_t seen_ = 0;
  std::unique_ptr<std::pmr::memory_resource> pool_ =
      std::make_unique<std::pmr::unsynchronized_pool_resource>();
  std::pmr::map<std::uint64_t, Job> waiting_{pool()};
  Fifo<std::string> blanks_;
  std::uint64_t added_ = 0;
  std::vector<Worker*> owners_;  // of each partition
  TimePoint alone_since_{};
  std::exception_ptr last_loss_;
  std::list<Worker> finished_;  // their receipts may be outstanding
  bool has_marks_ = false;
  bool is_saved_ = false;
  bool under_way_ = false;
  bool closed_ = false;
};

}  // namespace penstock::remote::detail
