#pragma once

#include <exception>
#include <functional>
#include <source_location>
#include <string>

namespace penstock {

/// The line of user code that made a stage. A factory takes it as a last, defaulted argument.
using Where = std::source_location;

/// What a stage is called in messages: `flow::map at sensors.cpp:42`.
struct Label {
  const char* kind = "stage";
  Where where{};
};

std::string describe(const Label& label);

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
};

}  // namespace penstock
