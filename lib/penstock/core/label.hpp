#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>

namespace penstock {

namespace detail {
class BuildObserver;
}

/// The line of user code that made a stage. A factory takes it as a last, defaulted argument.
/// Not `std::source_location`, which Clang 16 refuses in a default member initializer.
class Where {
 public:
  constexpr Where() = default;
  static constexpr Where current(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
    return {file, line};
  }

  [[nodiscard]] constexpr const char* file_name() const { return file_; }
  /// 0 if the place is not known.
  [[nodiscard]] constexpr unsigned line() const { return line_; }

 private:
  constexpr Where(const char* file, unsigned line) : file_(file), line_(line) {}

  const char* file_ = "";
  unsigned line_ = 0;
};

namespace detail {

/// What a stage is called in messages: `flow::map at sensors.cpp:42`.
struct Label {
  const char* kind = "stage";
  Where where{};
};

}  // namespace detail

std::string describe(const detail::Label& label);

namespace detail {
/// A copy of `label` that is never freed, and the same one each time. Its texts must be literals.
const Label& lasting(const Label& label);
}  // namespace detail

/// What a stage does when user code throws on an element.
enum class Directive : unsigned char {
  stop,     ///< fail the stream
  resume,   ///< skip the element
  restart,  ///< skip the element, and forget what was accumulated
};

using Decider = std::function<Directive(const std::exception_ptr&)>;

/// Settings that a part of a blueprint hands down to the stages inside it.
struct Attributes {
  std::string name;
  Decider decider;
  std::shared_ptr<detail::BuildObserver> observer{};
  bool forgettable = false;
};

/// Such as `flow::map "parse" at sensors.cpp:42`. `attributes` may be null.
std::string describe(const detail::Label& label, const Attributes* attributes);

}  // namespace penstock
