#pragma once

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <system_error>

namespace penstock {

/// A directory of a test's own, removed afterwards.
class Scratch {
 public:
  Scratch() {
    std::string name = std::filesystem::temp_directory_path() / "penstock-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::system_error{errno, std::generic_category(), name};
    root_ = name;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(root_); }

  std::string operator/(const std::string& name) const { return root_ / name; }

  /// Each returns the path.
  std::string write(const std::string& name, const std::string& text) const {
    return put(name, text, std::ios::trunc);
  }
  std::string append(const std::string& name, const std::string& text) const {
    return put(name, text, std::ios::app);
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream{root_ / name, std::ios::binary}.rdbuf();
    return text.str();
  }

 private:
  std::string put(const std::string& name, const std::string& text, std::ios::openmode mode) const {
    std::ofstream{root_ / name, std::ios::binary | mode} << text;
    return *this / name;
  }

  std::filesystem::path root_;
};

inline auto open_descriptors() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
}

}  // namespace penstock
