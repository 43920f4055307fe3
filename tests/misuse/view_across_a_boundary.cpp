#include <penstock/penstock.hpp>

using namespace penstock;

// error: a view of an element would dangle
void misuse(Runtime& rt, const Source<std::string>& lines) {
  (lines | flow::map([](const std::string& line) { return std::string_view{line}.substr(5); }) |
   flow::boundary() | sink::ignore())
      .run(rt)
      .get();
}
