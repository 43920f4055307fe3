#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/elements.hpp>
#include <penstock/core/support/inline.hpp>

#include <algorithm>
#include <cstdint>
#include <exception>
#include <utility>

namespace penstock::detail {

/// The `next` that a hook is given. It lives on the stack for one call, so that for a simple stage
/// the compiler removes all of its bookkeeping.
template <class Out, class Link>
class Outlet {
 public:
  Outlet(Link& link, Ack demand) : link_(link), demand_(demand) {}
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;

  /// Downstream's last answer.
  [[nodiscard]] Ack ready() const { return demand_; }
  [[nodiscard]] bool wants() const { return demand_ == Ack::more; }
  [[nodiscard]] Context& context() const { return link_.context(); }
  /// For a stage that takes arrivals.
  [[nodiscard]] Link& link() const { return link_; }
  static constexpr bool takes_arrivals = Link::takes_arrivals;

  /// Asks downstream anew, which lets it act at once on what it was given by another way, as by a `Feed`.
  Ack ask_again() {
    if (demand_ != Ack::stop && !link_.spilled_) demand_ = link_.next_.ready();
    link_.enter();
    return demand_;
  }

  /// Calls `poll()`, during which elements may arrive and go downstream by way of the link.
  PENSTOCK_INLINE void share_demand(auto poll) {
    link_.demand_ = demand_;
    poll();
    demand_ = link_.demand_;
  }

  /// Calls `hook(next)` out of line, with a copy, so that this one can stay in registers.
  PENSTOCK_INLINE Ack apart(auto hook) {
    Outlet copy{link_, demand_};
    const Ack answer = hook(copy);
    demand_ = copy.demand_;
    finished_ = finished_ || copy.finished_;
    unusual_ = unusual_ || copy.unusual_;
    return answer;
  }

  /// Emits one element. Without demand it waits in a small buffer, ahead of the stage's ending.
  template <class U = Out>
  PENSTOCK_INLINE Ack push(U&& element) {
    if constexpr (!std::is_same_v<U, Out> && !std::is_convertible_v<U, Out>) {
      static_assert(std::is_convertible_v<U, Out>, "a stage pushes an element that is not its output type");
      return demand_;
    } else if constexpr (!std::is_same_v<U, Out>) {
      Out converted = std::forward<U>(element);
      return push(std::move(converted));
    } else {
      pushed_ = true;
      if (demand_ == Ack::more) [[likely]] {
        demand_ = link_.next_.push(std::forward<U>(element));
        link_.back_from_push();
        return demand_;
      }
      if (demand_ == Ack::pause) {
        link_.spill(std::forward<U>(element));
        unusual_ = true;
      }
      return demand_;
    }
  }

  /// Emits `*it` and advances `it`, for as long as there are elements, demand and time in the
  /// slice. Returns `pause` when time ran out, and then `ready` is called again.
  template <class It, class End>
  PENSTOCK_INLINE Ack push_each(It& it, const End& end) {
    if (demand_ != Ack::more || it == end) return demand_;
    pushed_ = true;
    if constexpr (requires { requires Link::takes_one; }) {
      return push_until_taken(it, end);
    } else {
      return push_in_strides(it, end);
    }
  }

  /// Ends the stage, and completes downstream. Answering `stop` does the same, except that it
  /// passes on a failure that came from upstream.
  Ack complete() {
    recover();
    return finish();
  }

  /// Ends the stage, and fails downstream. Null completes it.
  PENSTOCK_INLINE Ack fail(std::exception_ptr error) {
    if (demand_ != Ack::stop) link_.blame(std::move(error));
    return finish();
  }

  /// Forgets upstream's failure: the stage will complete once it holds nothing.
  void recover() {
    if (!finished_) link_.blame(nullptr);
  }

  /// Stops upstream, while the stage goes on emitting what it holds.
  void cancel_upstream() {
    if (demand_ != Ack::stop) context().chain().cause = nullptr;
    link_.stop_taking();
    unusual_ = true;
  }

 private:
  friend Link;

  template <class It, class End>
  PENSTOCK_INLINE Ack push_in_strides(It& it, const End& end) {
    Budget& budget = *context().chain().budget;
    auto& downstream = link_.next_;
    It at = std::move(it);
    Ack answer = Ack::more;
    bool goes_on = true;
    do {
      // Where the distance is known, one counter serves for both the stride and the end.
      constexpr bool sized = requires { end - at; };
      std::size_t steps = budget.stride();
      if constexpr (sized) steps = std::min<std::uintmax_t>(steps, static_cast<std::uintmax_t>(end - at));
      std::size_t left = steps;
      do {
        answer = downstream.push(Out(*at));
        link_.enter();
        ++at;
      } while (__builtin_expect(--left != 0, 1) && __builtin_expect(answer == Ack::more, 1) &&
               (sized || __builtin_expect(at != end, 1)) && __builtin_expect(!budget.interrupted(), 1));
      goes_on = answer == Ack::more && at != end;
      // A short inner source counts as a step of the loop around it.
      if (Link::is_bare && !goes_on && steps <= 16) [[likely]] {
        break;
      }
      budget.spend(static_cast<std::uint32_t>(steps - left));
    } while (goes_on && !budget.interrupted());
    it = std::move(at);
    demand_ = answer;
    if (!goes_on) return answer;
    context().wake();
    return Ack::pause;
  }

  /// `push_each` for a downstream that pauses after one element, unless a stage on the way drops it.
  template <class It, class End>
  PENSTOCK_INLINE Ack push_until_taken(It& it, const End& end) {
    for (int left = 1024;;) {
      demand_ = link_.next_.push(Out(*it));
      ++it;
      if (demand_ != Ack::more || it == end) return demand_;
      if (--left == 0 || context().chain().budget->interrupted()) return Ack::pause;
    }
  }

  PENSTOCK_INLINE Ack finish() {
    if (demand_ != Ack::stop) finished_ = unusual_ = true;
    return demand_ = Ack::stop;
  }

  Link& link_;
  Ack demand_;
  bool pushed_ = false;
  bool finished_ = false;  // by the stage's own word
  bool unusual_ = false;   // the link has more to do than to pass an answer on
};

/// `next.push` for a consumer that is only called after `next` has answered `more`.
template <class T>
PENSTOCK_INLINE inline Ack push_wanted(auto& next, T&& element) {
  if (!next.wants()) __builtin_unreachable();
  return next.push(std::forward<T>(element));
}

}  // namespace penstock::detail
