#pragma once

#include <penstock/inspect/detail/reshape.hpp>
#include <penstock/inspect/detail/shareable_map.hpp>
#include <penstock/inspect/detail/trial.hpp>
#include <penstock/inspect/findings.hpp>

#include <chrono>
#include <concepts>
#include <functional>
#include <optional>

namespace penstock::inspect {

struct CompareOptions {
  /// About how long each layout runs at a time. A stream that does not end within it is cut short.
  Duration sample = std::chrono::milliseconds{150};
  Count repeats = 5;
  Count cores = 0;  ///< to plan for; 0 for all that the runtime can use
  /// Whether to try `flow::map_parallel` for a `flow::map`, and so call its function on several threads at
  /// once. By default it does so only if the function captures nothing.
  std::optional<bool> try_parallel{};
};

/// Findings, and the stream in the layout that they advise.
template <class Mat>
class Comparison : public Findings {
 public:
  Comparison(Findings findings, std::function<Runnable<Mat>()> advised)
      : Findings(std::move(findings)), advised_(std::move(advised)) {}

  [[nodiscard]] Runnable<Mat> advised() const { return advised_(); }

 private:
  std::function<Runnable<Mat>()> advised_;
};

}  // namespace penstock::inspect

namespace penstock::detail::survey {

/// Returns the findings, and the arrangement that they advise.
std::pair<inspect::Findings, Arrangement> hold_contest(Engine& engine, Start start, Admit admit,
                                                       const inspect::CompareOptions& options);

/// A container has `==` whether or not its elements do.
template <class T>
constexpr bool comparable() {
  if constexpr (!std::equality_comparable<T>) {
    return false;
  } else if constexpr (requires { requires !std::same_as<typename T::value_type, T>; }) {
    return comparable<std::remove_cv_t<typename T::value_type>>();
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (comparable<std::remove_cvref_t<std::tuple_element_t<I, T>>>() && ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else {
    return !std::is_pointer_v<T> && !requires { typename T::element_type; };
  }
}

/// Compares the results that a materialized value holds with those of the first that it is given.
template <class Mat>
struct Referee {
  static std::optional<bool> judge(const Mat& /*value*/) { return {}; }
};

template <class T>
struct Referee<Future<T>> {
  std::optional<bool> judge(const Future<T>& future) {
    if (!future.ready()) return {};
    if (const auto error = future.error()) std::rethrow_exception(error);
    if constexpr (comparable<T>()) {
      if (first) return future.get() == *first;
      first.emplace(future.get());
      return true;
    } else {
      return {};
    }
  }

  std::optional<std::conditional_t<comparable<T>(), T, NotUsed>> first;
};

template <class... Ts>
struct Referee<std::tuple<Ts...>> {
  std::optional<bool> judge(const std::tuple<Ts...>& values) {
    std::optional<bool> all;
    const auto add = [&](std::optional<bool> same) {
      if (same) all = *same && all.value_or(true);
    };
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (add(std::get<I>(each).judge(std::get<I>(values))), ...);
    }(std::index_sequence_for<Ts...>{});
    return all;
  }

  std::tuple<Referee<Ts>...> each;
};
template <class... Ts>
struct Referee<Values<Ts...>> : Referee<std::tuple<Ts...>> {};

template <class B>
Runnable<MaterializedOf<B>> in_form(Form form, const B& stream) {
  if (form == Form::with_seams) return with_seams(stream, AddSeamAndShare{});
  if (form == Form::without_cuts) return without_cuts(stream);
  return stream;
}

template <class Mat>
inspect::Comparison<Mat> compare(Engine& engine, const std::function<Runnable<Mat>(Form)>& make, Admit admit,
                                 const inspect::CompareOptions& options) {
  Referee<Mat> referee;
  const auto start = [&](Form form, const std::shared_ptr<Surveyor>& surveyor) -> Check {
    return [&referee, value = std::make_shared<Mat>(run_surveyed(engine, make(form), surveyor))] {
      return referee.judge(*value);
    };
  };
  auto [findings, best] = hold_contest(engine, start, admit, options);
  const auto advised = [make, form = best.form, cuts = best.cuts]() -> Runnable<Mat> {
    return Blueprint{
        Surveyed<Mat>{make(form), [cuts] { return std::make_shared<Surveyor>(Plan{.cuts = cuts}); }}};
  };
  return {std::move(findings), advised};
}

}  // namespace penstock::detail::survey

namespace penstock::inspect {

/// Times a stream fused, as it is written, with a boundary between all its stages, with the cuts that
/// promise most, and with its heaviest `flow::map` in parallel. It advises the simplest layout that ties
/// with the fastest. If the machine was too noisy or short of a core it measures again, and then says that
/// it cannot tell. It needs a `Runtime` with nothing else to do, and shows its progress if standard error is
/// a terminal.
///
/// It runs the stream many times, so it throws, naming the stage, before it makes one that is not
/// known to keep to the stream. It also throws what a run fails with.
template <WholeStream B>
[[nodiscard]] Comparison<MaterializedOf<B>> compare(Engine& engine, const B& stream,
                                                    const CompareOptions& options = {}) {
  namespace survey = detail::survey;
  const auto make = [stream](survey::Form form) { return survey::in_form(form, stream); };
  return survey::compare<MaterializedOf<B>>(engine, make, survey::Admit::pure, options);
}

/// The same for any stages: each run is of a pipeline that `fresh()` has just made. So is each
/// blueprint that `advised()` returns.
template <std::copy_constructible F>
  requires WholeStream<std::invoke_result_t<F&>>
[[nodiscard]] auto compare(Engine& engine, F fresh, const CompareOptions& options = {}) {
  namespace survey = detail::survey;
  const auto make = [shared = std::make_shared<F>(std::move(fresh))](survey::Form form) {
    return survey::in_form(form, (*shared)());
  };
  return survey::compare<MaterializedOf<std::invoke_result_t<F&>>>(engine, make, survey::Admit::all, options);
}

}  // namespace penstock::inspect
