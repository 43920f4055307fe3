#pragma once

// Runs the example of an operator's comment, and gives its outcome as the comment spells it.

#include <penstock/graph/fan_in.hpp>
#include <penstock/penstock.hpp>
#include <penstock/testkit/sink_probe.hpp>
#include <penstock/testkit/source_probe.hpp>
#include <penstock/testkit/virtual_runtime.hpp>

#include <algorithm>
#include <array>
#include <deque>
#include <iostream>
#include <list>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace docs {

using namespace penstock;
using namespace std::literals;

/// Registers one example.
struct Example {
  using Run = std::string (*)(testkit::VirtualRuntime&);
  Example(const char* place, const char* expected, Run run);
};

std::string shown_elements(Engine& engine, const Source<std::string>& texts);

template <class T>
std::string shown(Engine& /*engine*/, const T& value) {
  return testkit::show(value);
}

template <class T>
std::string shown(Engine& /*engine*/, const Future<T>& future) {
  if (!future.wait_for(10s)) return "no end";
  if constexpr (std::is_void_v<T>) {
    future.get();
    return "done";
  } else {
    return testkit::show(future.get());
  }
}

template <class... Ts>
std::string shown(Engine& engine, const Values<Ts...>& values);

template <class... Ts>
std::string shown_each(Engine& engine, const Ts&... values) {
  std::string text;
  ((text += (text.empty() ? "(" : ",") + shown(engine, values)), ...);
  return text + ')';
}

template <class... Ts>
std::string shown(Engine& engine, const Values<Ts...>& values) {
  return std::apply([&](const Ts&... each) { return shown_each(engine, each...); },
                    static_cast<const std::tuple<Ts...>&>(values));
}

template <class A, class B>
std::string shown(Engine& engine, const std::pair<Future<A>, Future<B>>& both) {
  return shown_each(engine, both.first, both.second);
}

/// The junction that the comment on `FanIn` shows.
struct Larger : FanIn<int> {
  static Ack ready(auto& inputs, auto& next) {
    auto& [a, b] = inputs;
    if (!next.wants() || !inputs.ask_all()) return inputs.any_spent() ? Ack::stop : Ack::pause;
    next.push(std::max(a.take(), b.take()));
    return Ack::more;
  }
};

// Erased first, so that all examples with one element type share the rest.
template <class T>
std::string shown_source(Engine& engine, const Source<T>& source) {
  return shown_elements(engine, source | flow::map([](const T& element) { return testkit::show(element); }));
}

template <class Part>
std::string shown(Engine& engine, const Blueprint<Part>& blueprint) {
  if constexpr (!Part::outlet) {
    return shown(engine, blueprint.run(engine));
  } else if constexpr (PlainSource<Blueprint<Part>>) {
    return shown_source<ElementOf<Blueprint<Part>>>(engine, blueprint);
  } else {
    return shown(engine, blueprint.drop_value());
  }
}

}  // namespace docs
