#pragma once

/// For a `push` that has one call to `next.push`. It keeps a fused stream in one loop even in a
/// file so large that the compiler has spent its allowance for inlining.
#ifdef __OPTIMIZE__
#define PENSTOCK_INLINE [[gnu::always_inline]]
#define PENSTOCK_INLINE_LAMBDA __attribute__((always_inline))
#else
#define PENSTOCK_INLINE
#define PENSTOCK_INLINE_LAMBDA
#endif

namespace penstock::detail {

/// Unlike `[[likely]]`, it can mark one part of a condition.
PENSTOCK_INLINE inline bool likely(bool condition) {
  return __builtin_expect(static_cast<long>(condition), 1) != 0;
}

}  // namespace penstock::detail
