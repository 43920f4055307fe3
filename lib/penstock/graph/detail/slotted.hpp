#pragma once

#include <penstock/graph/detail/inputs.hpp>

#include <algorithm>
#include <exception>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// What a look at the slots of a junction has found.
struct SlotSurvey {
  const std::exception_ptr* failure = nullptr;  // of an input whose slot is empty
  bool some_full = false;
  bool some_awaited = false;
  bool some_spent = false;

  void add(const auto& input) {
    if (input.slot) {
      some_full = true;
    } else if (!input.done()) {
      some_awaited = true;
    } else {
      some_spent = true;
      if (failure == nullptr && input.failure()) failure = &input.failure();
    }
  }
  [[nodiscard]] bool all_spent() const { return !some_full && !some_awaited; }
};

PENSTOCK_INLINE inline bool any_spent(auto& inputs) {
  bool found = false;
  inputs.each([&](const auto& input) { found |= input.spent(); });
  return found;
}

/// Fills the empty slots on `demand`. With `needs_all`, nothing is read once an input is spent.
SlotSurvey fill_slots(auto& inputs, Ack demand, bool needs_all) {
  if (needs_all && any_spent(inputs)) demand = Ack::pause;
  SlotSurvey survey;
  inputs.each([&](auto& input) {
    input.fill(needs_all && survey.some_spent ? Ack::pause : demand);
    survey.add(input);
  });
  return survey;
}

/// Emits `rule(inputs)` whenever each input has an element in its slot or, unless the rule
/// `needs_all`, is spent. An input's failure comes after the element in its slot.
template <class Sources, class Rule>
struct Slotted : FanIn<Sources, ResultOf<Rule, JunctionInputs<Sources>&>> {
  Rule rule;

  Slotted(Sources from, Rule how) : Slotted::FanIn(std::move(from)), rule(std::move(how)) {}

  Ack ready(auto& next) {
    while (next.ready() != Ack::stop) {
      follow(this->inputs.first(), next);
      const SlotSurvey slots = fill_slots(this->inputs, next.ready(), Rule::needs_all);
      if (slots.failure != nullptr) return next.fail(*slots.failure);
      if (slots.all_spent() || (Rule::needs_all && slots.some_spent)) return Ack::stop;
      if (slots.some_awaited || !next.wants()) break;
      emit(next);
      if (!next.context().keep_going()) break;
    }
    return Ack::pause;
  }

 private:
  PENSTOCK_INLINE void emit(auto& next) {
    push_supervised(next, [this] { return rule(this->inputs); });
  }

  // What an input is told once its element has been used.
  PENSTOCK_INLINE Ack demand(auto& next) {
    return Rule::needs_all && any_spent(this->inputs) ? std::max(next.ready(), Ack::pause) : next.ready();
  }

  // Lets one input run without a pause for as long as the others can match each of its elements.
  template <class Src>
  void follow(JunctionInput<Src>* leader, auto& next) {
    if (leader == nullptr || leader->slot || demand(next) != Ack::more) return;
    // An element that is offered to the last input is used as it arrives, so that is not paused either.
    auto from_last = [this, &next](auto&& element) {
      this->inputs.last().slot.emplace(std::forward<decltype(element)>(element));
      if (!this->inputs.first()->slot) return Ack::pause;
      emit(next);
      return next.ready();
    };
    leader->poll(Ack::more, [=, this, &next](ElementOf<Src>&& element) mutable {
      auto& slot = this->inputs.first()->slot;
      slot.emplace(std::move(element));
      if constexpr (Rule::needs_all) {
        match_all(next, from_last);
      } else {
        while (match_some(next) && slot && next.wants() && next.context().keep_going()) continue;
      }
      return slot ? Ack::pause : demand(next);
    });
  }

  // Emits if each of the other inputs has an element.
  PENSTOCK_INLINE void match_all(auto& next, auto& from_last) {
    auto& last = this->inputs.last();
    const LaneFed* const first = this->inputs.first();
    bool matched = true;
    this->inputs.each([&](auto& input) {
      const LaneFed* const own = &input;
      if (matched && own != first && own != &last && !input.slot) matched = input.renew();
    });
    if (!matched) return;
    if (!last.slot && last.is_offered() && last.still_asks()) return last.accept(from_last);
    poll_last(next, from_last);
  }

  [[gnu::noinline]] void poll_last(auto& next, auto& from_last) {
    auto& last = this->inputs.last();
    if (!last.slot && last.is_offered()) return last.poll(Ack::more, from_last);
    if (last.slot || last.renew()) emit(next);
  }

  // Emits, and returns true, if each of the other inputs has an element or has completed.
  bool match_some(auto& next) {
    bool matched = true;
    this->inputs.each([&](auto& input) {
      if (matched && !input.slot) matched = input.renew() || (input.done() && !input.failure());
    });
    if (matched) emit(next);
    return matched;
  }
};

template <class Sources, class Rule>
auto slotted(const Label& label, Sources sources, Rule rule) {
  return source::make<Slotted<Sources, Rule>>(label, std::move(sources), std::move(rule));
}

/// Makes a pair of two elements, and a tuple of more.
struct Tupled {
  template <class A, class B>
  std::pair<std::decay_t<A>, std::decay_t<B>> operator()(A&& a, B&& b) const {
    return {std::forward<A>(a), std::forward<B>(b)};
  }
  template <class... Ts>
    requires(sizeof...(Ts) > 2)
  std::tuple<std::decay_t<Ts>...> operator()(Ts&&... elements) const {
    return {std::forward<Ts>(elements)...};
  }
};

}  // namespace penstock::detail
