#include <penstock/penstock.hpp>

using namespace penstock;

// error: a view of an element would dangle
void misuse(Runtime& rt, const Source<std::string>& lines) {
  (lines | flow::map([](const std::string& line) {
     return std::pair{1, std::string_view{line}};
   }) |
   sink::to_vector())
      .run(rt)
      .get();
}
