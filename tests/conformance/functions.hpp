#pragma once

// The functions and the errors that a case can name.

#include <exception>
#include <functional>
#include <stdexcept>
#include <string>

#include "spec.hpp"

namespace conformance {

using Fn = std::function<Number(Number)>;
using Pred = std::function<bool(Number)>;
using Agg = std::function<Number(Number, Number)>;
using List = std::function<Numbers(Number)>;

Fn fn(const Spec& spec);
Pred pred(const Spec& spec);
Agg agg(const Spec& spec);
List list(const Spec& spec);

/// The one number that stands for a list or a pair.
Number hash(const Numbers& numbers);

/// An error that a case raises itself. Its message is its tag.
struct Tagged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What the cases call `error`, or else its message.
std::string tag_of(const std::exception_ptr& error);

}  // namespace conformance
