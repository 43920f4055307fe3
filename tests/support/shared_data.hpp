#pragma once

// Real logs, which are kept beside the checkout and may be absent.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace penstock {

/// Tests run in their own folder of tests/.
inline const std::filesystem::path shared_data = "../../../shared/data";

inline std::string shared_file(const std::filesystem::path& name) {
  std::ostringstream text;
  text << std::ifstream{shared_data / name, std::ios::binary}.rdbuf();
  return text.str();
}

}  // namespace penstock

#define SKIP_WITHOUT_SHARED_DATA() \
  if (!std::filesystem::exists(shared_data)) GTEST_SKIP() << "there is no " << shared_data
