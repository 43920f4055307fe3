#pragma once

// Finds the types of the operator that an example shows. `reference.py` wraps the operator's call in `made`
// or `piped`, which pass it on unchanged. Their argument is either the types that the reference gives, which
// the compiler checks, or a `Question`, which the compiler answers.

#include <penstock/core/blueprint.hpp>

#include <type_traits>
#include <utility>

namespace docs {

/// Each is `void` where it does not apply. `Returns` is for what is not a blueprint.
template <class Takes, class Emits, class Materializes, class Returns>
struct Types {};

/// Stands for a type that users cannot write, or that the example does not show.
struct Unnamed {};

template <int Number>
struct Question {};

/// `reference.py` reads this text from the object file.
template <int Number, class Found>
[[gnu::used]] const char* answer() {
  return __PRETTY_FUNCTION__;
}

template <class Found, int Number>
void compare(Found /*found*/, Question<Number> /*question*/) {
  answer<Number, Found>();
}

template <class... Found, class... Said>
void compare(Types<Found...> /*found*/, Types<Said...> /*said*/) {
  static_assert(((std::is_same_v<Found, Said> || std::is_same_v<Said, Unnamed>)&&...),
                "the reference gives other types for this example: run tests/docs/reference.py");
}

template <class B, class In>
using TypesOf = Types<In, penstock::ElementOf<B, In>, penstock::MaterializedOf<B, In>, void>;

/// For a call that has no source before it.
template <class Said, class T>
T made(T value) {
  if constexpr (!penstock::AnyBlueprint<T>) {
    compare(Types<void, void, void, T>{}, Said{});
  } else if constexpr (T::Part::inlet) {
    compare(Types<Unnamed, Unnamed, Unnamed, void>{}, Said{});
  } else {
    compare(TypesOf<T, void>{}, Said{});
  }
  return value;
}

template <class Said, class B>
struct Piped {
  B blueprint;

  template <class Part>
  friend auto operator|(penstock::Blueprint<Part> source, Piped self) {
    compare(TypesOf<B, penstock::ElementOf<penstock::Blueprint<Part>>>{}, Said{});
    return std::move(source) | std::move(self.blueprint);
  }
};

/// For a flow or a sink that follows a source.
template <class Said, penstock::AnyBlueprint B>
Piped<Said, B> piped(B blueprint) {
  return {std::move(blueprint)};
}

/// Instantiates the generic lambdas of an example, without the cost of compiling its run.
template <class T>
void instantiate(const T& /*example*/) {
  if constexpr (penstock::AnyBlueprint<T>) static_cast<void>(TypesOf<T, void>{});
}

}  // namespace docs
