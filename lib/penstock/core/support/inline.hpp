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
