#pragma once

// What marks and saves ask of a stage, behind pointers, so that their logic is compiled once. These hooks are
// found by their signatures; docs/durability.md explains the public ones.

#include <penstock/core/checkpoint/archive.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/marks/mark.hpp>
#include <penstock/core/stage.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

namespace penstock::detail {

class Chain;

/// Tells, whenever it is asked, whether all that a stage held when a mark came has left it. Empty if it has.
using Clearance = std::function<bool()>;

/// The `backlog` of a stage that holds elements and cannot say which.
inline constexpr std::size_t unknown_backlog = SIZE_MAX;

template <class S>
concept Acknowledges = requires(S& s) { s.acknowledgement(); };
template <class S>
concept Commits = requires(S& s) { s.commit(); } || requires(S& s, Context& context) { s.commit(context); };
template <class S>
concept CountsBacklog = requires(const S& s) { s.backlog(); };
/// `from` is the chain inside the stage that the mark has come out of, or null if it is from upstream.
template <class S>
concept GivesClearance = requires(S& s, const Chain* from) { s.clearance(from); };
/// It writes to another chain, and gives that a copy of each mark.
template <class S>
concept CopiesMarks = requires(S& s, const Mark& mark) { s.copy_mark(mark); };
template <class S>
concept Persists = requires(S& s, Archive& archive) { s.persist(archive); };
template <class S>
concept SaysIfSettled = requires(S& s) { s.settled(); };

/// A source whose elements come from outside its run, and not from another chain.
template <class S>
concept Origin = std::is_void_v<typename S::Input> && !requires { requires S::relays; };

struct StageTable {
  std::function<void()> (*acknowledgement)(void* stage) = nullptr;
  std::optional<Future<void>> (*commit)(void* stage, Context& context) = nullptr;
  std::size_t (*backlog)(const void* stage) = nullptr;
  /// Whether it has ever kept the end of one input for the next, as a framer does. Such a stage takes an
  /// input only when it has used up the last.
  bool (*joins_inputs)(const void* stage) = nullptr;
  Clearance (*clearance)(void* stage, const Chain* from) = nullptr;
  void (*copy_mark)(void* stage, const Mark& mark) = nullptr;
  void (*persist)(void* stage, Archive& archive) = nullptr;
  bool (*settled)(void* stage) = nullptr;
  /// Only for a connection: whether the run makes use of what comes from the outside.
  bool (*receives)(const void* stage) = nullptr;
  void (*destroy)(void* stage) = nullptr;  ///< only with `persist`

  bool stateless = false;  ///< there is nothing to save once it holds nothing
  bool has_holding = false;
  bool holds_until_the_end = false;  ///< it may emit from `complete`, and does not say what it holds
  bool only_forwards = false;        ///< it keeps nothing that its inner sources emit
  bool drains_for_marks = false;     ///< it takes no input while a mark waits, as it would never get empty
  bool needs_checkpoints = false;
  bool closes_a_cycle = false;
  const char* stops_marks = nullptr;  ///< why it cannot tell when an element has left it
  bool is_source = false;
  bool is_origin = false;
  bool accepts = false;              ///< what it has taken from the outside cannot be had again
  bool only_paces = false;           ///< as a `tick` does
  bool follows_the_clock = false;    ///< a source that emits other elements when it is run at another time
  bool restarts_when_ended = false;  ///< a restored run starts it afresh, if it had ended
  bool ends_for_good = false;        ///< its state does not tell that it has ended, so a save does
  bool same_in_all_shards = false;
};

template <class S>
std::optional<Future<void>> commit_stage(void* stage, [[maybe_unused]] Context& context) {
  const auto call = [&, &own = *static_cast<S*>(stage)] {
    if constexpr (requires { own.commit(context); }) {
      return own.commit(context);
    } else {
      return own.commit();
    }
  };
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
    return std::nullopt;
  } else {
    return call();
  }
}

template <class S>
consteval StageTable make_stage_table() {
  StageTable table;
  if constexpr (Acknowledges<S>) {
    table.acknowledgement = [](void* s) -> std::function<void()> {
      return static_cast<S*>(s)->acknowledgement();
    };
  }
  if constexpr (Commits<S>) table.commit = commit_stage<S>;
  if constexpr (CountsBacklog<S>) {
    table.backlog = [](const void* s) -> std::size_t { return static_cast<const S*>(s)->backlog(); };
  }
  if constexpr (requires(const S& s) { s.joins_inputs(); })
    table.joins_inputs = [](const void* s) -> bool { return static_cast<const S*>(s)->joins_inputs(); };
  if constexpr (GivesClearance<S>) {
    table.clearance = [](void* s, const Chain* from) -> Clearance {
      return static_cast<S*>(s)->clearance(from);
    };
  }
  if constexpr (CopiesMarks<S>)
    table.copy_mark = [](void* s, const Mark& mark) { static_cast<S*>(s)->copy_mark(mark); };
  if constexpr (Persists<S>) {
    table.persist = [](void* s, Archive& archive) { static_cast<S*>(s)->persist(archive); };
    table.destroy = [](void* s) { std::destroy_at(static_cast<S*>(s)); };
  }
  if constexpr (SaysIfSettled<S>)
    table.settled = [](void* s) -> bool { return static_cast<S*>(s)->settled(); };
  if constexpr (requires(const S& s) { s.receives(); })
    table.receives = [](const void* s) -> bool { return static_cast<const S*>(s)->receives(); };

  if constexpr (requires { S::stateless; }) {
    table.stateless = S::stateless;
  } else {
    table.stateless = std::is_empty_v<S>;
  }
  table.has_holding = Hooks<S>::holding;
  table.holds_until_the_end = Hooks<S>::complete && !Hooks<S>::holding && !table.stateless && !Commits<S>;
  table.only_forwards = requires { requires S::only_forwards; };
  table.drains_for_marks = requires { requires S::drains_for_marks; };
  table.needs_checkpoints = requires { requires S::needs_checkpoints; };
  table.closes_a_cycle = requires { requires S::closes_a_cycle; };
  if constexpr (requires { S::stops_marks; }) table.stops_marks = S::stops_marks;
  table.ends_for_good = requires { requires S::ends_for_good; };
  table.is_source = std::is_void_v<typename S::Input>;
  table.is_origin = Origin<S>;
  table.accepts = requires { requires S::accepts; };
  table.only_paces = requires { requires S::only_paces; };
  table.follows_the_clock = requires { requires S::follows_the_clock; };
  table.restarts_when_ended = requires { requires S::restarts_when_ended; };
  table.same_in_all_shards = requires { requires S::same_in_all_shards; };
  return table;
}

template <class S>
inline constexpr StageTable stage_table = make_stage_table<S>();

/// A stage of any type.
struct AnyStagePointer {
  const StageTable* table = nullptr;
  void* stage = nullptr;
};

}  // namespace penstock::detail
