// Runs every example of the operator reference, and prints those that give something else than they say.
#include "example.hpp"

namespace docs {
namespace {

struct Registered {
  std::string place;
  std::string expected;
  Example::Run run;
};

std::vector<Registered>& examples() {
  static std::vector<Registered> all;
  return all;
}

std::string failure_text(const std::exception_ptr& error) { return "fails: " + describe(error); }

std::string outcome_of(const Registered& example) {
  testkit::VirtualRuntime rt;
  try {
    return example.run(rt);
  } catch (...) {
    return failure_text(std::current_exception());
  }
}

}  // namespace

Example::Example(const char* place, const char* expected, Run run) {
  examples().push_back({place, expected, run});
}

std::string shown_elements(Engine& engine, const Source<std::string>& texts) {
  constexpr std::size_t most = 1000;  // so that an endless example fails rather than hangs
  const auto words = std::make_shared<std::vector<std::string>>();
  const Future<void> done = (texts | flow::take(most) | sink::for_each([words](std::string word) {
                               words->push_back(std::move(word));
                             })).run(engine);
  if (!done.wait_for(10s)) {
    words->emplace_back("no end");
  } else if (done.error()) {
    words->push_back(failure_text(done.error()));
  }
  std::string text;
  for (const std::string& word : *words) text += ' ' + word;
  return words->empty() ? "nothing" : text.substr(1);
}

}  // namespace docs

int main() {
  std::size_t wrong = 0;
  std::clog.setstate(std::ios::failbit);  // what the examples write there is not their outcome
  for (const auto& example : docs::examples()) {
    const std::string outcome = docs::outcome_of(example);
    if (outcome == example.expected) continue;
    std::cout << example.place << ": says `" << example.expected << "`, but gives `" << outcome << "`\n";
    ++wrong;
  }
  std::cout << docs::examples().size() << " examples, " << wrong << " wrong\n";
  return wrong == 0 && !docs::examples().empty() ? 0 : 1;
}
