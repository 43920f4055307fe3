#include <penstock/penstock.hpp>

using namespace penstock;

struct Word : std::string_view {};
template <>
inline constexpr bool std::ranges::enable_borrowed_range<Word> = true;

// error: a key outlives its element, so it cannot be a view
void misuse(Runtime& rt, const Source<std::string>& lines) {
  (lines | sink::to_map([](const std::string& line) { return Word{line}; })).run(rt).get();
}
