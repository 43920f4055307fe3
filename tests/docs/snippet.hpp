#pragma once

#include <functional>
#include <map>
#include <string>

namespace docs {

using Main = std::function<int(int, char**)>;

inline std::map<std::string, Main>& snippets() {
  static std::map<std::string, Main> all;
  return all;
}

/// Registers the main function of one code block of the manual.
struct Snippet {
  Snippet(const char* name, int (*entry)(int, char**)) { snippets()[name] = entry; }
  Snippet(const char* name, int (*entry)()) {
    snippets()[name] = [entry](int, char**) { return entry(); };
  }
};

}  // namespace docs
