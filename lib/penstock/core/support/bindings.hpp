#pragma once

// A structured binding for each number of fields from 1 to 100, since C++20 has none for any number.

#include <cstddef>

namespace penstock::detail {

/// `call(whole, f)` calls `f` with the `Count` fields of `whole`.
template <std::size_t Count>
struct Binding;

#define PENSTOCK_BINDING(count, ...)                   \
  template <>                                          \
  struct Binding<count> {                              \
    template <class T, class F>                        \
    static constexpr auto call(const T& whole, F& f) { \
      const auto& [__VA_ARGS__] = whole;               \
      return f(__VA_ARGS__);                           \
    }                                                  \
  };

// Ten bindings, each with one more name than the last. The names that all of them have come first.
#define PENSTOCK_TEN_BINDINGS(count, ...)                            \
  PENSTOCK_BINDING((count), __VA_ARGS__)                             \
  PENSTOCK_BINDING((count) + 1, __VA_ARGS__, p)                      \
  PENSTOCK_BINDING((count) + 2, __VA_ARGS__, p, q)                   \
  PENSTOCK_BINDING((count) + 3, __VA_ARGS__, p, q, r)                \
  PENSTOCK_BINDING((count) + 4, __VA_ARGS__, p, q, r, s)             \
  PENSTOCK_BINDING((count) + 5, __VA_ARGS__, p, q, r, s, t)          \
  PENSTOCK_BINDING((count) + 6, __VA_ARGS__, p, q, r, s, t, u)       \
  PENSTOCK_BINDING((count) + 7, __VA_ARGS__, p, q, r, s, t, u, v)    \
  PENSTOCK_BINDING((count) + 8, __VA_ARGS__, p, q, r, s, t, u, v, w) \
  PENSTOCK_BINDING((count) + 9, __VA_ARGS__, p, q, r, s, t, u, v, w, x)

#define PENSTOCK_TEN(n) n##0, n##1, n##2, n##3, n##4, n##5, n##6, n##7, n##8, n##9
#define PENSTOCK_THIRTY(n) PENSTOCK_TEN(n##0), PENSTOCK_TEN(n##1), PENSTOCK_TEN(n##2)

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // of a field
PENSTOCK_TEN_BINDINGS(1, a)
PENSTOCK_TEN_BINDINGS(11, a, PENSTOCK_TEN(b))
PENSTOCK_TEN_BINDINGS(21, a, PENSTOCK_TEN(b), PENSTOCK_TEN(c))
PENSTOCK_TEN_BINDINGS(31, a, PENSTOCK_THIRTY(b))
PENSTOCK_TEN_BINDINGS(41, a, PENSTOCK_THIRTY(b), PENSTOCK_TEN(c))
PENSTOCK_TEN_BINDINGS(51, a, PENSTOCK_THIRTY(b), PENSTOCK_TEN(c), PENSTOCK_TEN(d))
PENSTOCK_TEN_BINDINGS(61, a, PENSTOCK_THIRTY(b), PENSTOCK_THIRTY(c))
PENSTOCK_TEN_BINDINGS(71, a, PENSTOCK_THIRTY(b), PENSTOCK_THIRTY(c), PENSTOCK_TEN(d))
PENSTOCK_TEN_BINDINGS(81, a, PENSTOCK_THIRTY(b), PENSTOCK_THIRTY(c), PENSTOCK_TEN(d), PENSTOCK_TEN(e))
PENSTOCK_TEN_BINDINGS(91, a, PENSTOCK_THIRTY(b), PENSTOCK_THIRTY(c), PENSTOCK_THIRTY(d))
#pragma GCC diagnostic pop

#undef PENSTOCK_THIRTY
#undef PENSTOCK_TEN
#undef PENSTOCK_TEN_BINDINGS
#undef PENSTOCK_BINDING

}  // namespace penstock::detail
