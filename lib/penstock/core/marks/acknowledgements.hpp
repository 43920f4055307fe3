#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/marks/mark.hpp>

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

namespace penstock::detail {

/// The marks of one source that are under way. It calls the source's acknowledgements in order, and keeps the
/// run from being over until it has. Any thread may use it.
class Acknowledgements : public std::enable_shared_from_this<Acknowledgements> {
 public:
  using Acknowledge = std::function<void()>;

  explicit Acknowledgements(const Context& source);

  /// If it has none, the source is woken when it has.
  [[nodiscard]] bool has_room();
  /// `after_cancel` is for the last mark of a source that was cancelled. It counts only if no barrier was
  /// dropped.
  Mark position(Acknowledge acknowledge, bool after_cancel = false);
  Mark barrier();
  Mark probe() { return {shared_from_this(), Mark::Kind::probe, nullptr}; }

  /// What the newest mark was to acknowledge, if that was dropped for no fault. It is given once.
  Acknowledge take_dropped();
  [[nodiscard]] bool has_dropped();
  /// The source sends no more marks.
  void end() { has_ended_ = true; }
  /// Whether it has ended, and has none under way.
  [[nodiscard]] bool has_ended();
  /// Elements were lost to `cause`, so nothing more can be acknowledged. The source fails with it.
  void fail(const std::exception_ptr& cause) noexcept;
  [[nodiscard]] std::exception_ptr failure();

 private:
  friend Mark;
  friend struct Mark::Fate;
  using Serial = std::uint64_t;

  struct Pending {
    Acknowledge acknowledge;
    bool after_cancel = false;
    std::optional<Serial> passed_at{};  // it waits for the barriers before that
  };

  void settle(const Mark::Fate& fate) noexcept;
  Acknowledge take_safe();

  const Waker source_;
  const std::weak_ptr<Run> run_;
  std::mutex mutex_;
  Serial next_serial_ = 0;
  Serial newest_position_ = 0;
  std::map<Serial, Pending> positions_;
  std::set<Serial> barriers_;
  Acknowledge dropped_;
  bool has_dropped_a_barrier_ = false;
  bool is_calling_ = false;
  std::atomic<bool> has_ended_{false};
  std::exception_ptr failure_;
};

struct Mark::Fate {
  Fate(std::shared_ptr<Acknowledgements> of, std::uint64_t number) : source(std::move(of)), serial(number) {}
  Fate(const Fate&) = delete;
  Fate& operator=(const Fate&) = delete;
  ~Fate() { source->settle(*this); }

  std::shared_ptr<Acknowledgements> source;
  std::uint64_t serial;
  std::atomic<bool> dropped{false};
  std::atomic<bool> is_passed_over{false};
  Lease lease;
};

}  // namespace penstock::detail
