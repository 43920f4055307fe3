#pragma once

#include <penstock/core/support/brief_mutex.hpp>
#include <penstock/core/support/one_copy.hpp>

#include <memory>
#include <string>
#include <vector>

namespace penstock::detail {

class Outcome;

/// The work behind a future: a run, a task or a job.
class Producer {
 public:
  using Needs = std::vector<std::shared_ptr<Producer>>;

  virtual void cancel() = 0;
  /// Adds the work that it cannot end without, as things stand.
  virtual void add_needs(Needs& /*needs*/) {}
  /// What the message about a cycle of waits calls it. If this is empty it is left out.
  [[nodiscard]] virtual std::string name() const { return {}; }

 protected:
  ~Producer() = default;
};

/// Work that has a thread to itself and may block it: a guard, or a blocking job.
class BlockingWork : public Producer {
 public:
  /// Says that the calling thread waits for `work`, or for its `outcome` if one is given.
  class Wait {
   public:
    /// For a thread that has `current` work.
    explicit Wait(std::weak_ptr<Producer> work, const Outcome* outcome = nullptr);
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait();

    /// Throws a `Deadlock` that names each member, if what is waited for needs the waiter in the end.
    void refuse_a_cycle() const;

   private:
    friend BlockingWork;
    BlockingWork& waiter_;
    std::weak_ptr<Producer> work_;
    const Outcome* outcome_;
    const Wait* outer_;
  };

  void add_needs(Needs& needs) override;
  /// Told that its thread sleeps until `outcome` is ready, and with null that it has woken.
  virtual void sleeps_until(const Outcome* /*outcome*/) noexcept {}

  /// The work that this thread is doing, or null.
  PENSTOCK_ONE_COPY static inline constinit thread_local BlockingWork* current = nullptr;

 protected:
  ~BlockingWork() = default;

 private:
  BriefMutex wait_mutex_;
  const Wait* wait_ = nullptr;
};

}  // namespace penstock::detail
