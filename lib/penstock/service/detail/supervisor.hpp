#pragma once

#include <penstock/service/detail/named_stream.hpp>

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace penstock::detail {

/// The loop of `Service::run`. All else is for any thread, and is as `Service` has it.
class Supervisor {
 public:
  using Action = std::function<void()>;

  Supervisor(Engine& engine, const ServiceOptions& options);

  void add(const std::string& name, NamedStream::Start start, const RestartPolicy& policy);
  void on_reload(Action action);
  void on_stop(Action action);

  int run();
  void stop();
  void reload();
  void restart(const std::string& name);

  [[nodiscard]] std::vector<StreamStatus> statuses();
  [[nodiscard]] const ServiceOptions& options() const { return options_; }

  std::atomic<bool> stopping{false};
  std::atomic<std::uint64_t> reloads{0};
  std::atomic<std::uint64_t> failed_reloads{0};

 private:
  class Inbox;

  void run_until_stopped();
  void stop_in_order();
  /// Returns when it must be called again at the latest.
  TimePoint tend_all();
  TimePoint feed_watchdog();
  /// Returns whether none of them threw.
  bool call_each(const std::list<Action>& actions, const char* complaint);
  std::vector<NamedStream*> streams();

  Engine& engine_;
  ServiceOptions options_;
  std::shared_ptr<Inbox> inbox_;  // callbacks may outlive this
  std::atomic<bool> has_run_{false};
  TimePoint next_feeding_{};

  std::mutex mutex_;
  std::list<NamedStream> streams_;
  std::list<Action> on_reload_;
  std::list<Action> on_stop_;
};

}  // namespace penstock::detail
