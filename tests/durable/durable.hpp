#pragma once

#include <penstock/core/errors.hpp>

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <string>

#include "simulated_disk.hpp"
#include "support/scratch.hpp"
#include "support/stream_test.hpp"

namespace penstock {

using testing::HasSubstr;

/// The message of the `E` that `action` throws.
template <class E>
std::string message_of(const std::function<void()>& action) try {
  action();
  return "nothing was thrown";
} catch (const E& error) {
  return error.what();
}

/// Copies a folder that version 1 of a format wrote. Those files never change, and every release opens them.
inline std::string copy_of_version_1(const std::string& name, const Scratch& scratch) {
  std::filesystem::copy("version1/" + name, scratch / name);
  return scratch / name;
}

}  // namespace penstock
