// One line times an operator alone in a chain, static and erased.
#pragma once

#include <cstdint>
#include <functional>
#include <penstock/penstock.hpp>
#include <string>

namespace bench {

using namespace penstock;
using namespace std::chrono_literals;
using i64 = std::int64_t;

constexpr i64 elements = 200'000;

/// Runs a stream to its end.
using Pass = std::function<void(Runtime&)>;

struct Timed {
  Timed(std::string name, Pass as_written, Pass erased);
};

inline auto numbers(i64 count = elements) { return source::iota<i64>(0, count); }

/// Keeps the optimizer from dropping the work that made an element.
struct Use {
  template <class T>
  void operator()(const T& element) const {
    if constexpr (std::is_arithmetic_v<T>) {
      asm volatile("" : : "g"(element));
    } else {
      asm volatile("" : : "m"(element));
    }
  }
};

template <class T>
Sink<T, Future<void>> erased_end() {
  return sink::for_each(Use{});
}

template <class R>
Pass pass_of(Runnable<Future<R>> stream) {
  return [stream](Runtime& rt) { stream.run(rt).get(); };
}

Timed time(const char* name, const AnySource auto& source) {
  using T = ElementOf<std::decay_t<decltype(source)>>;
  return {name, pass_of<void>(source.to(sink::for_each(Use{}), keep::right)),
          pass_of<void>(Source<T>{source.drop_value()} | erased_end<T>())};
}

Timed time(const char* name, const AnyFlow auto& flow) {
  using T = ElementOf<std::decay_t<decltype(flow)>, i64>;
  return {name, pass_of<void>(numbers().via(flow).to(sink::for_each(Use{}), keep::right)),
          pass_of<void>(Source<i64>{numbers()} | Flow<i64, T>{flow.drop_value()} | erased_end<T>())};
}

Timed time(const char* name, const AnySink auto& sink) {
  using Result = MaterializedOf<std::decay_t<decltype(sink)>, i64>;
  return {name, pass_of<typename Result::Value>(numbers() | sink),
          pass_of<typename Result::Value>(Source<i64>{numbers()} | Sink<i64, Result>{sink})};
}

inline constexpr auto same = [](i64 x) { return x; };
inline constexpr auto always = [](i64 x) { return x >= 0; };
inline constexpr auto seldom = [](i64 x) { return x % 1024 == 0; };
inline constexpr auto one = [](i64 /*x*/) { return 1; };
inline constexpr auto block = [](i64 x) { return x / 1024; };
inline constexpr auto nothing = [](const auto&... /*arguments*/) {};
inline constexpr std::plus<i64> add;

}  // namespace bench

#define FLOW(name, ...) const Timed flow_##name = time("flow::" #name, flow::name(__VA_ARGS__))
#define SOURCE(name, ...) const Timed source_##name = time("source::" #name, source::name(__VA_ARGS__))
#define SINK(name, ...) const Timed sink_##name = time("sink::" #name, sink::name(__VA_ARGS__))
#define CHAIN(name, ...) const Timed chain_##name = time(#name, __VA_ARGS__)
