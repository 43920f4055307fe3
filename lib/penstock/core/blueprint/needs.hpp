#pragma once

// What an operator needs of its arguments and its element, each with the error that says so. A rule is
// written once, and serves both as a constraint and as the message:
//
//     template <class In, bool Aloud, class P>
//     auto needs(Generic<Filter, P>* /*stage*/) {
//       PENSTOCK_NEED_PREDICATE("flow::filter", "the predicate", "(element)", P, const In&)
//       return Met{};
//     }
//
// The first rule that is broken returns, so each may rely on those before it. `Meets` asks in silence, and
// `reject` asks again aloud. A factory that knows all its types checks them itself, after
// `PENSTOCK_CHECK_NOW`. A rule guards the one statement or block that follows it, and takes no semicolon.

#include <penstock/core/elements.hpp>

#include <concepts>
#include <cstddef>
#include <type_traits>

namespace penstock::detail {

/// Stands in after a misuse has been reported, so that no further errors follow from it.
struct Rejected {
  Rejected operator|(const auto& /*more*/) const;
  Rejected run(auto& /*engine*/) const;
  Rejected get() const;
  template <class T>
  operator T() const;
};

struct Met {};

/// The answer that the fault lies further in: `S` does not take `In`.
template <class S, class In>
struct Blame {
  using Subject = S;
  using Input = In;
};

/// For whatever has no rules of its own.
template <class In, bool Aloud>
Met needs(const void* subject);

template <class Subject, class In>
using Verdict = decltype(needs<In, false>(static_cast<Subject*>(nullptr)));

template <class Subject, class In>
concept Meets = std::is_same_v<Verdict<Subject, In>, Met>;

template <class Subject, class In>
auto culprit() {
  using Answer = Verdict<Subject, In>;
  if constexpr (requires { typename Answer::Subject; }) {
    return culprit<typename Answer::Subject, typename Answer::Input>();
  } else {
    return Blame<Subject, In>{};
  }
}

/// Gives the one error that says why a part does not take `In`. It looks for the culprit in silence, so
/// that the compiler does not list each part around it.
template <class P, class In, class Culprit = decltype(culprit<P, In>())>
auto reject() {
  using Subject = typename Culprit::Subject;
  using Input = typename Culprit::Input;
  constexpr bool has_reason = !Meets<Subject, Input>;
  if constexpr (has_reason) {
    needs<Input, true>(static_cast<Subject*>(nullptr));
  } else {
    static_assert(has_reason,
                  "the constraints of this stage refuse the type of element that comes before it");
  }
  return Rejected{};
}

template <class... Ts>
inline constexpr bool dependent_true = true;

// Beside a class that has a call operator, even a template, the name becomes ambiguous.
struct HasCall {
  void operator()();
};
template <class F>
struct BesideCall : F, HasCall {};

template <class F>
concept AnyFunction =
    std::is_function_v<std::remove_pointer_t<F>> ||
    (std::is_class_v<F> && !std::is_final_v<F> && !requires { &BesideCall<F>::operator(); });

template <class R, class... Ps>
std::integral_constant<std::size_t, sizeof...(Ps)> count_parameters(R (*)(Ps...));
template <class R, class F, class... Ps>
std::integral_constant<std::size_t, sizeof...(Ps)> count_parameters(R (F::*)(Ps...));
template <class R, class F, class... Ps>
std::integral_constant<std::size_t, sizeof...(Ps)> count_parameters(R (F::*)(Ps...) const);

/// False if they cannot be counted, as those of a generic lambda cannot.
template <class F, std::size_t N>
concept HasOtherCount = (std::is_class_v<F> && decltype(count_parameters(&F::operator()))::value != N) ||
                        (std::is_pointer_v<F> && decltype(count_parameters(std::declval<F>()))::value != N);

enum class Misfit { unsaid, no_function, count, reference, copy, type };

/// Why `F` cannot be called with `Args`.
template <bool Aloud, class F, class... Args>
constexpr Misfit misfit() {
  if constexpr (!Aloud) {
    return Misfit::unsaid;
  } else if constexpr (!AnyFunction<F> && !std::is_member_pointer_v<F> && !std::is_final_v<F>) {
    return Misfit::no_function;
  } else if constexpr (HasOtherCount<F, sizeof...(Args)>) {
    return Misfit::count;
  } else if constexpr (requires { requires std::invocable<F&, std::remove_cvref_t<Args>&...>; }) {
    return Misfit::reference;
  } else if constexpr (std::invocable<F&, std::remove_cvref_t<Args>...>) {
    return Misfit::copy;
  } else {
    return Misfit::type;
  }
}

}  // namespace penstock::detail

/// Has the rules that follow it in a factory give their errors. It takes a template parameter of the factory.
#define PENSTOCK_CHECK_NOW(...) \
  [[maybe_unused]] constexpr bool Aloud = ::penstock::detail::dependent_true<__VA_ARGS__>;

/// The condition, which comes last, must be well formed and true.
#define PENSTOCK_NEED(message, ...)                    \
  if constexpr (!requires { requires __VA_ARGS__; }) { \
    static_assert(!Aloud, message);                    \
    return ::penstock::detail::Rejected{};             \
  } else

/// A subject, and its input, which must meet the subject's own rules.
#define PENSTOCK_NEED_MET(...)                             \
  if constexpr (!::penstock::detail::Meets<__VA_ARGS__>) { \
    return ::penstock::detail::Blame<__VA_ARGS__>{};       \
  } else

/// A part, and the input that it must take.
#define PENSTOCK_NEED_ACCEPTED(...)                          \
  if constexpr (!::penstock::detail::Accepts<__VA_ARGS__>) { \
    return ::penstock::detail::Blame<__VA_ARGS__>{};         \
  } else

// In the rules for a function, `op` names the operator, `name` its argument, and `with` what that is called
// with. Then come the type of the function, and those of its arguments.

#define PENSTOCK_NEED_FUNCTION(op, name, with, F, ...)                                                       \
  if constexpr (!std::invocable<std::add_lvalue_reference_t<F> __VA_OPT__(, ) __VA_ARGS__>) {                \
    using ::penstock::detail::Misfit;                                                                        \
    constexpr Misfit why = ::penstock::detail::misfit<Aloud, F __VA_OPT__(, ) __VA_ARGS__>();                \
    static_assert(why != Misfit::no_function, op ": " name " is not a function; it is called with " with);   \
    static_assert(why != Misfit::count,                                                                      \
                  op ": " name " has the wrong number of parameters; it is called with " with);              \
    static_assert(why != Misfit::reference,                                                                  \
                  op ": " name " takes a non-const reference to what it may not change; take it as const&"); \
    static_assert(why != Misfit::copy, op ": " name " may only look at its argument; take it as const&");    \
    static_assert(why != Misfit::type,                                                                       \
                  op ": " name " has a parameter of the wrong type; it is called with " with);               \
    return ::penstock::detail::Rejected{};                                                                   \
  } else

#define PENSTOCK_NEED_PREDICATE(op, name, with, F, ...)  \
  PENSTOCK_NEED_FUNCTION(op, name, with, F, __VA_ARGS__) \
  PENSTOCK_NEED(op ": " name " must return bool", std::predicate<std::add_lvalue_reference_t<F>, __VA_ARGS__>)

#define PENSTOCK_NEED_MAPPING(op, name, with, F, ...)                     \
  PENSTOCK_NEED_FUNCTION(op, name, with, F, __VA_ARGS__)                  \
  PENSTOCK_NEED(op ": " name " must return an element, but returns void", \
                !std::is_void_v<::penstock::detail::ResultOf<F, __VA_ARGS__>>)

/// The result of the function, and the type of the start value that it replaces.
#define PENSTOCK_NEED_WIDE_START(op, name, ...)                                                    \
  PENSTOCK_NEED(op ": " name                                                                       \
                   " is narrower than what the function returns; for doubles start from 0.0, for " \
                   "64-bit numbers from std::int64_t{0}",                                          \
                !::penstock::detail::Narrows<__VA_ARGS__>)

/// The type of what `name` describes, and the type of the elements that it joins.
#define PENSTOCK_NEED_AS_ELEMENT(op, name, ...)                                                    \
  PENSTOCK_NEED(op ": " name " would be narrowed to the type of the elements; give both one type", \
                !::penstock::detail::Narrows<__VA_ARGS__>)                                         \
  PENSTOCK_NEED(op ": " name " must have the type of the elements", ::penstock::detail::PassesAs<__VA_ARGS__>)

#define PENSTOCK_NEED_COPYABLE(op, ...)                                                                \
  PENSTOCK_NEED(op ": the elements must be copyable; hold what cannot be copied in a std::shared_ptr", \
                Copyable<__VA_ARGS__>)

/// The element that comes, and the type that `what` is declared to take.
#define PENSTOCK_NEED_DECLARED(what, ...)                                                                  \
  PENSTOCK_NEED(what " takes a narrower type than the element that comes; convert that with flow::map",    \
                !::penstock::detail::Narrows<__VA_ARGS__>)                                                 \
  PENSTOCK_NEED(what " takes a view, which would dangle; have it take the type of the element that comes", \
                !::penstock::detail::Dangles<__VA_ARGS__>)                                                 \
  PENSTOCK_NEED(what " takes another type than the element that comes",                                    \
                ::penstock::detail::PassesAs<__VA_ARGS__>)
