#pragma once

#include <penstock/graph/detail/inputs.hpp>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <utility>
#include <vector>

namespace penstock::detail {

/// Whose turn it is among the inputs of a merge, and for how many elements.
class Turns {
 public:
  /// Equal bursts, which grow from one element so that a short stream is mixed too.
  static Turns fair();
  /// Of two inputs, the first for as long as it has elements.
  static Turns preferring_first();
  /// Up to its weight for each input that has elements.
  static Turns weighted(const std::vector<Count>& weights, std::size_t inputs);
  /// Exactly `segment` from each input, however long that takes.
  static Turns strict(Count segment);

  /// What became of a turn.
  struct Outcome {
    std::size_t unused;  // of `left()`
    bool ended;          // the input has
    bool paused;         // downstream has
  };

  void begin_round(std::size_t inputs);
  /// Whether some input may still have an element to give now.
  [[nodiscard]] bool goes_on() const { return idle_ < inputs_; }
  [[nodiscard]] std::size_t current() const { return current_; }
  [[nodiscard]] std::size_t left() const { return left_; }
  void after(const Outcome& outcome);

  /// Whether an input may emit in the turn of another.
  [[nodiscard]] bool is_fair() const { return style_ == Style::fair; }
  /// Whether a turn goes on until the first input has news.
  [[nodiscard]] bool prefers_first() const { return style_ == Style::preferring_first; }

 private:
  enum class Style : unsigned char { fair, preferring_first, weighted, strict };

  Turns(Style style, std::vector<std::size_t> shares);
  void give_to(std::size_t input);
  [[nodiscard]] std::size_t following(std::size_t input) const { return input + 1 < inputs_ ? input + 1 : 0; }

  Style style_;
  std::vector<std::size_t> shares_;  // one for each input, or one for all
  std::size_t inputs_ = 0;
  std::size_t current_ = 0;
  std::size_t left_;
  std::size_t idle_ = 0;  // turns since the last element
};

/// Which ending of an input ends a merge before the others have ended.
struct EndsEarly {
  bool on_completion = false;
  bool on_failure = true;
};

/// An input of a merge. While the one whose turn it is waits in a pull, the writer that it has set
/// going may feed this one too, as a broadcast does. Its elements then count towards that turn.
template <class Src>
struct MergeInput final : JunctionInput<Src> {
  MergeInput** turn = nullptr;  // says whose it is, while others may cut in

  void cut_in() noexcept override {
    MergeInput* const holder = *turn;
    if (holder == nullptr || !holder->waits_in_pull() || !this->still_asks()) return;
    *turn = nullptr;
    this->deliver_as(*holder);
    this->lane->emit();
    *turn = holder;
    if (this->demand_ != Ack::more) [[unlikely]] {
      holder->end_turn(*this);
    }
  }

 private:
  [[nodiscard]] bool waits_in_pull() const { return this->lane->is_pulled() && this->demand_ == Ack::more; }
  // Another input has used up the demand that this one was told of.
  [[gnu::noinline]] void end_turn(MergeInput& other) noexcept {
    std::swap(this->thrown_, other.thrown_);
    this->demand_ = Ack::pause;
    this->lane->state = AnyLane::Reader::away;
  }
};

/// Lets its inputs emit straight downstream, in turns. It needs no slots, since an input emits only
/// during a turn, and so never acts on a stale answer.
template <class Sources>
struct TakeTurns : FanIn<Sources, ListedElement<Sources>, MergeInput> {
  using T = ListedElement<Sources>;
  Turns turns;
  EndsEarly early;
  std::exception_ptr failure;
  typename decltype(JunctionInputs<Sources, MergeInput>::all)::pointer holder = nullptr;  // of the turn
  std::size_t left = 0;                                                                   // of the turn
  bool warm = false;

  TakeTurns(Sources from, Turns order, EndsEarly ends)
      : TakeTurns::FanIn(std::move(from)), turns(std::move(order)), early(ends) {}

  Ack ready(auto& next) {
    auto& all = this->inputs.all;
    if (!std::exchange(warm, true)) {  // the chains that feed the inputs start first, and miss no turn
      for (auto& input : all) input.turn = &holder;
      for (auto& input : all) input.fill(Ack::pause);
      next.context().wake();
      return Ack::pause;
    }
    for (turns.begin_round(all.size()); next.wants() && turns.goes_on();) {
      auto& input = all[turns.current()];
      take_turn(input, next);
      if (input.done() && ends_with(input)) return next.fail(failure);
      turns.after({left, input.done(), !next.wants()});
      if (!next.context().keep_going()) break;
    }
    bool running = false;
    for (auto& input : all) {
      input.fill(Ack::pause);  // if it was woken, so were we, and it is asked again in its turn
      if (input.done() && ends_with(input)) return next.fail(failure);
      running |= !input.done();
    }
    return running ? Ack::pause : next.fail(failure);
  }

 private:
  void take_turn(auto& input, auto& next) {
    left = turns.left();
    const Scoped shared{holder, turns.is_fair() && input.lane ? &input : nullptr};
    input.poll(Ack::more, [this, &next](T&& element) {
      const Ack answer = push_wanted(next, std::move(element));
      if (--left != 0) [[likely]] {
        return answer;
      }
      if (!turns.prefers_first() || !this->inputs.all.front().quiet()) return std::max(answer, Ack::pause);
      left = 1;
      return answer;
    });
  }

  bool ends_with(const auto& input) {
    if (!input.failure()) return early.on_completion;
    if (!failure) failure = input.failure();
    return early.on_failure;
  }
};

template <class Sources>
auto take_turns(const Label& label, Sources sources, Turns turns, EndsEarly early) {
  return source::make<TakeTurns<Sources>>(label, std::move(sources), std::move(turns), early);
}

}  // namespace penstock::detail
