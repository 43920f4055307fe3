#pragma once

// How an offered blueprint is described, and run for a client.

#include <penstock/core/future.hpp>
#include <penstock/guard/options.hpp>
#include <penstock/remote/detail/served_run.hpp>
#include <penstock/remote/detail/shards.hpp>
#include <penstock/remote/detail/stages.hpp>
#include <penstock/source/future.hpp>

#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>

namespace penstock::remote::detail {

struct Offered {
  std::string signature;
  /// Runs it between the two ends of the stream. The client is told how the future ends.
  std::function<Future<void>(Engine&, const Served&, Reader& arguments)> run;
};

/// A result, as an element.
template <class R>
using Answer = std::conditional_t<std::is_void_v<R>, Done, R>;

/// Such as `flow(i32): bytes -> f64`.
template <class In, class Out, class... Args>
std::string signature(const char* kind) {
  std::string start = std::string{kind} + '(' + shape<Args...>() + "): ";
  if constexpr (!std::is_void_v<In>) start += shape<In>() + " -> ";
  return start + shape<Out>();
}

inline constexpr penstock::detail::Label client_label{"a remote client"};

template <class T>
auto received(const Served& served) {
  return source::make<Receiver<T>>(client_label, served);
}

template <class T>
Future<void> send(const Source<T>& elements, Engine& engine, const Served& served, bool takes_input) {
  return ServedRun{engine, served,
                   takes_input}(elements | sink::result_of(flow_of<Sender<T>>(client_label, served)));
}

/// What is done with each kind of blueprint. One that has an inlet must be erased, to have types.
template <class B>
struct Serving;

template <AnySource B>
  requires Portable<ElementOf<B>>
struct Serving<B> {
  using In = void;
  using Out = ElementOf<B>;
  static constexpr const char* kind = "source";
  static Future<void> run(const B& offered, Engine& engine, const Served& served) {
    return send<Out>(offered.drop_value(), engine, served, false);
  }
};

template <Portable I, Portable O, class Mat>
struct Serving<Flow<I, O, Mat>> {
  using In = I;
  using Out = O;
  static constexpr const char* kind = "flow";
  static Future<void> run(const Flow<I, O, Mat>& offered, Engine& engine, const Served& served) {
    if (served.pace != Pace::its_own) return serve_shard(on_bytes(offered), engine, served);
    return send<Out>(received<In>(served).via(offered), engine, served, true);
  }
  static Flow<Encoded, Encoded> on_bytes(const Flow<I, O, Mat>& offered) {
    return flow_of<Decode<In>>(client_label).via(offered) | flow_of<Encode<Out>>(client_label);
  }
};

template <Portable I, class R>
  requires Portable<Answer<R>>
struct Serving<Sink<I, Future<R>>> {
  using In = I;
  using Out = Answer<R>;
  static constexpr const char* kind = "sink";
  static Future<void> run(const Sink<I, Future<R>>& offered, Engine& engine, const Served& served) {
    if (served.pace != Pace::its_own) return serve_shard(on_bytes(offered), engine, served);
    Future<R> result = ServedRun{engine, served, true}(received<In>(served) | offered);
    const Served for_answer{.client = served.client, .link = served.link, .adapters = served.adapters};
    return send<Out>(source::future(std::move(result)), engine, for_answer, false);
  }
  static Sink<Encoded, Future<Encoded>> on_bytes(const Sink<I, Future<R>>& offered) {
    return (flow_of<Decode<In>>(client_label) | offered).map_materialized([](const Future<R>& result) {
      return result.then([](auto... value) { return Encoded{encode(Out(std::move(value)...))}; });
    });
  }
};

template <class B>
concept Offerable = requires { Serving<B>::kind; };

template <Offerable B, Portable... Args>
Offered offered(std::function<B(Args...)> make) {
  using Serve = Serving<B>;
  return {signature<typename Serve::In, typename Serve::Out, Args...>(Serve::kind),
          [make = std::move(make)](Engine& engine, const Served& served, Reader& in) {
            std::tuple<Args...> arguments{read<Args>(in)...};
            in.expect_end();
            return Serve::run(std::apply(make, std::move(arguments)), engine, served);
          }};
}

template <Offerable B, class... Params>
Offered offered_by(std::function<B(Params...)> make) {
  return offered(std::function<B(std::decay_t<Params>...)>{std::move(make)});
}

/// A task's priority travels before its arguments.
template <AnySource B, class Options, class... Params>
  requires std::same_as<std::decay_t<Options>, TaskOptions>
Offered offered_task(std::function<B(Options, Params...)> make) {
  const auto with_priority = [make](int priority, std::decay_t<Params>... args) {
    return make(TaskOptions{.priority = priority}, std::move(args)...);
  };
  return {signature<void, ElementOf<B>, std::decay_t<Params>...>("task"),
          offered(std::function{with_priority}).run};
}

/// A function whose parameters can be read off it: no `auto`, and no overloads.
template <class F>
concept PlainFunction = requires(F f) { std::function{f}; };

template <class F>
concept MakesOfferable =
    PlainFunction<F> && Offerable<typename decltype(std::function{std::declval<F>()})::result_type>;

template <class F>
concept MakesTask = requires(F f) { offered_task(std::function{f}); };

/// An argument as it is sent: text in any form as a string.
template <class T>
using Argument = std::conditional_t<std::is_convertible_v<T, std::string_view>, std::string, T>;

template <class T>
concept PortableArgument = Portable<Argument<T>>;

template <class In, class Out, class... Args>
Open request(const char* kind, const std::string& name, const Args&... args) {
  return {name, signature<In, Out, Argument<Args>...>(kind), encode(Argument<Args>(args)...)};
}

}  // namespace penstock::remote::detail
