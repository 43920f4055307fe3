#pragma once

#include <penstock/core/awaited.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/marks/mark.hpp>
#include <penstock/core/marks/stage_table.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

namespace penstock::detail {

class LinkBase;

/// What a link does with marks. A mark waits until the stage holds nothing that came before it, has the stage
/// commit, is copied to the chains that the stage writes to, and goes on. A link has this from its first
/// mark.
class LinkMarks {
 public:
  explicit LinkMarks(LinkBase& link);

  /// Makes it the source of marks.
  void begin_acknowledging();
  void mark_soon() { is_urgent_ = true; }
  [[nodiscard]] const std::vector<std::shared_ptr<Acknowledgements>>& sources() const { return sources_; }

  void take(Mark mark, const Chain* from);
  /// After each hook, while the link `has_marks`. Returns what upstream is told in place of `answer`.
  Ack review(Ack answer, bool after_push);

  /// Upstream has ended. Returns true if the stage is not to hear of it until it has committed.
  bool defers_ending(const std::exception_ptr& error);
  std::optional<std::exception_ptr> take_deferred_ending();
  /// The stage takes no more input, though upstream has more.
  void leave_branch();
  /// Just before the stage goes, by its own word or because upstream has ended.
  void finish(const std::exception_ptr& error, bool upstream_has_ended);
  /// Just before it goes for any other reason. `by_downstream` is false if its whole chain is going.
  void cancel(const std::exception_ptr& cause, bool by_downstream) noexcept;
  /// Deals with the commit that is under way, if it is done. Returns its failure.
  std::exception_ptr settle_commit();
  [[nodiscard]] bool is_committing() const { return !commit_.empty(); }
  /// After the link's early elements have gone.
  void pass_on_after_spill();

 private:
  struct Waiting {
    Mark mark;
    bool from_inside;
    std::uint64_t pushes;  // when it came
    Clearance clearance;
  };

  bool admit(const Mark& mark);
  void take_after_ending(Mark mark);
  [[nodiscard]] bool holds_nothing() const;
  [[nodiscard]] bool is_clear(const Waiting& waiting) const;
  [[nodiscard]] bool needs_exact_place(const Mark& mark) const;
  void pass_over_waiting();
  void release_cleared();
  void release(Mark mark, bool from_inside);
  void pass_on(Mark mark);
  void commit_if_due();
  void commit();
  void send_if_due(Ack answer);
  bool send(bool after_cancel);
  void drop_all(const std::exception_ptr& cause) noexcept;
  void note_if_busy();

  LinkBase& link_;
  const StageTable& table_;
  void* stage_;
  LinkBase* next_;
  bool is_forgettable_;
  std::vector<std::shared_ptr<Acknowledgements>> sources_;

  std::deque<Waiting> waiting_;
  std::uint64_t pushes_ = 0;
  Fifo<Mark> behind_spill_;

  std::vector<Mark> uncommitted_;
  std::vector<Mark> committing_;
  Awaited<void> commit_;
  std::optional<TimePoint> commit_due_;
  std::optional<std::exception_ptr> deferred_ending_;

  std::shared_ptr<Acknowledgements> own_;
  std::optional<TimePoint> mark_due_;
  bool is_urgent_ = false;

  /// What a mark that comes after the stage has gone does.
  enum class Ending : unsigned char { is_dropped, goes_on, passes } ending_ = Ending::is_dropped;
  bool has_ended_ = false;
  std::exception_ptr cause_;
};

}  // namespace penstock::detail
