#pragma once

#include <penstock/core/scheduler/alarms.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/waiting.hpp>

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

namespace penstock::testkit {

class VirtualRuntime;

/// A clock that starts at zero, and moves only when it is told to or its runtime is waited for.
class VirtualClock final : public detail::Alarms {
 public:
  explicit VirtualClock(VirtualRuntime& runtime) : runtime_(runtime) {}

  [[nodiscard]] TimePoint now() const override { return now_; }
  /// The virtual time since the runtime was made.
  [[nodiscard]] Duration elapsed() const { return now().time_since_epoch(); }

  /// Moves time on from alarm to alarm, and lets the streams do all they can at each.
  void advance(Duration time);

 private:
  friend class VirtualRuntime;
  /// Moves to the next alarm and sets it off, unless that is after `limit`.
  bool step(TimePoint limit);

  VirtualRuntime& runtime_;
  std::atomic<TimePoint> now_{};
};

/// How a `VirtualRuntime` schedules.
struct VirtualOptions {
  std::uint64_t shuffle = 0;  ///< unless 0, seeds a random choice of which actor runs next
};

/// A runtime for tests. Its streams run on the thread that made it, and only while that thread
/// waits for one of them, advances the clock or uses a probe. Waiting for a future moves the clock
/// as far as it takes, so an hour of timers costs no time. Use one at a time on a thread.
/// Blocking jobs and guards run on real threads, and take no virtual time: the clock stands while one works.
/// It waits for a guard for five seconds of real time at most, and logs it if it then goes on.
class VirtualRuntime final : public Engine, private detail::Pump {
 public:
  explicit VirtualRuntime(const VirtualOptions& options = {});
  ~VirtualRuntime();

  [[nodiscard]] VirtualClock& clock() const { return static_cast<VirtualClock&>(Engine::clock()); }

  /// Lets the streams do all they can without time passing. Throws if they are still at it after
  /// ten seconds of real time.
  void settle();

 private:
  friend class VirtualClock;
  class OneThread;

  /// Only the clock waits for guards, so that a test can hold a task while it uses probes.
  enum class Guards : bool { ignored, awaited };
  struct GuardWait {
    std::uint64_t rests;  // of jobs and guards, when it began
    TimePoint until;
    bool logged = false;
  };

  void come_to_rest(Guards guards);
  bool others_at_work(Guards guards);
  bool waits_for_a_guard();

  bool run_until(const std::function<bool()>& done, TimePoint deadline) override;
  bool settle_until(const std::function<bool()>& done, TimePoint deadline) override;
  bool work_until(const std::function<bool()>& done, TimePoint deadline, bool time_passes);
  bool run_one();
  [[nodiscard]] OneThread& actors() const;

  std::size_t slices_ = 0;  // since the last look for deadlocks
  std::size_t surveyed_stages_ = 0;
  std::optional<GuardWait> guard_wait_;
};

}  // namespace penstock::testkit
