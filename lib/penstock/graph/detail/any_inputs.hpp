#pragma once

#include <penstock/core/context.hpp>
#include <penstock/core/marks/stage_table.hpp>
#include <penstock/core/support/intrusive_list.hpp>

#include <cstddef>
#include <exception>
#include <vector>

// The inputs of a fan-in, as far as they do not depend on types. They keep one another in lists, so that the
// fan-in visits only those that have news.

namespace penstock::detail {

class AnyInputs;
struct StirredInputs;
struct InputsInLine;
struct EndedInputs;
struct FailedInputs;

class AnyInput : public Listed<AnyInput, StirredInputs>,
                 public Listed<AnyInput, InputsInLine>,
                 public Listed<AnyInput, EndedInputs>,
                 public Listed<AnyInput, FailedInputs> {
 public:
  [[nodiscard]] std::size_t index() const { return index_; }
  /// Whether it holds an element.
  [[nodiscard]] bool has() const { return full_; }
  /// Whether it has ended, and its last element has been taken.
  [[nodiscard]] bool spent() const { return !likely(!ended_) && !full_; }
  [[nodiscard]] bool completed() const { return spent() && !failure_; }
  /// Whether its answer may be only a poll away, in this actor. The fan-in is called again once it is not.
  [[nodiscard]] bool pending() const { return patience_ != 0; }
  /// Whether it has been asked for an element, and that has yet to come.
  [[nodiscard]] bool is_awaited() const { return wish_ == Wish::one && !full_; }
  [[nodiscard]] bool is_cancelled() const { return cancelled_; }
  /// Empty unless it holds an element.
  Clearance clearance() {
    if (!full_) return {};
    is_marked_ = true;
    return [this] { return !is_marked_; };
  }
  /// Stops it for good. It then counts as completed.
  void cancel();

  std::size_t quota = 0;         ///< for `forward`
  bool brings_elements = false;  ///< that could not be had again

 protected:
  enum class Wish : unsigned char { none, one, forward };

  AnyInput() = default;
  AnyInput(AnyInput&&) noexcept = default;
  ~AnyInput() = default;

  /// Polls it for its timers and endings, and with `demand` for an element that it has been asked for.
  virtual void catch_up(bool demand) = 0;
  virtual void stop() = 0;

  /// Puts it in line, and has the fan-in polled.
  void stir() noexcept;
  /// It has just been asked, and only another chain can answer.
  void expect() noexcept;
  [[gnu::cold]] void came_first() noexcept;
  /// An element has come without a poll, and the next may follow at once.
  PENSTOCK_INLINE void came() noexcept {
    if (!likely(came_)) came_first();
  }
  [[gnu::cold]] void end(const std::exception_ptr& failure) noexcept;

  AnyInputs* all_ = nullptr;
  bool full_ = false;
  bool is_marked_ = false;  // a mark waits for this very element
  bool ended_ = false;
  bool came_ = false;
  bool needs_poll_ = true;
  bool cancelled_ = false;
  Wish wish_ = Wish::none;

 private:
  friend AnyInputs;

  void look_again() noexcept;

  unsigned char patience_ = 0;
  bool stirred_ = false;
  std::size_t index_ = 0;
  std::exception_ptr failure_;
};

class AnyInputs {
 public:
  [[nodiscard]] bool any_spent() const { return !ended_.empty() && find(&AnyInput::spent); }
  [[nodiscard]] bool any_completed() const { return !ended_.empty() && find(&AnyInput::completed); }
  [[nodiscard]] bool all_spent() const { return running_ == 0 && !find(&AnyInput::has); }

  /// The first of those that may have an element or an ending, in the order in which they came to; or null.
  [[nodiscard]] AnyInput* first_in_line() const { return line_.oldest(); }
  [[nodiscard]] bool is_alone_in_line() const { return line_.has_one(); }
  /// Sends the first to the back. One that is spent, or was asked and has nothing, leaves until it has news.
  PENSTOCK_INLINE void pass_turn() {
    AnyInput& input = line_.pop();
    if (!input.spent() && (input.wish_ == AnyInput::Wish::none || input.needs_poll_)) line_.add(input);
  }
  /// Has the first leave until it has news, or is sent back.
  void leave_line() { line_.pop(); }
  void join_line(AnyInput& input) {
    if (!line_.has(input)) line_.add(input);
  }

  // For the stage.

  void add(AnyInput& input, const Context& context);
  [[nodiscard]] const Context& context() const { return *context_; }
  [[nodiscard]] bool may_have_failed() const { return !failed_.empty(); }
  /// The first failure whose input holds no element, or null.
  [[nodiscard]] std::exception_ptr failure() const;
  /// At each `ready`, before the fan-in has its say.
  void begin_poll();
  /// After that: polls those that had been woken, and that it did not. Returns whether there were any.
  bool end_poll(bool demand);

 private:
  friend AnyInput;

  [[nodiscard]] bool find(bool (AnyInput::*is)() const) const;

  const Context* context_ = nullptr;
  std::size_t running_ = 0;
  IntrusiveList<AnyInput, StirredInputs> stirred_;
  IntrusiveList<AnyInput, InputsInLine> line_;
  IntrusiveList<AnyInput, EndedInputs> ended_;
  IntrusiveList<AnyInput, FailedInputs> failed_;
  std::vector<AnyInput*> due_;  // those that were stirred when the poll began
};

}  // namespace penstock::detail
