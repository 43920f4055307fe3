#pragma once

// Qemu passes only some system calls and socket options on to the kernel.

#include <gtest/gtest.h>

#include <cstdlib>

namespace penstock {

/// `tests/run --arch` sets this variable.
inline bool is_emulated() { return std::getenv("QEMU_LD_PREFIX") != nullptr; }

}  // namespace penstock

#define SKIP_UNDER_QEMU(lacking) \
  if (is_emulated()) GTEST_SKIP() << "qemu has no " << (lacking)
