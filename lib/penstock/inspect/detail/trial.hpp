#pragma once

#include <penstock/inspect/detail/surveyor.hpp>
#include <penstock/inspect/findings.hpp>

#include <functional>
#include <optional>

namespace penstock::detail::survey {

/// The three types that a blueprint is compiled as.
enum class Form : unsigned char { as_written, without_cuts, with_seams };

/// One way to lay a stream out.
struct Arrangement {
  Form form = Form::without_cuts;
  Cuts cuts{};
};

/// Keeps the materialized value of a run. Once that is over, it throws the run's failure, or says
/// whether the result equals that of the first run, if results can be compared.
using Check = std::function<std::optional<bool>()>;
/// Starts one run.
using Start = std::function<Check(Form, const std::shared_ptr<Surveyor>&)>;

struct Pace {
  double elements_a_second = 0;
  double cpu_seconds_each = 0;
};

/// Runs the arrangements of one stream, each for about the same time.
class Trials {
 public:
  Trials(Start start, Admit admit, Duration sample);

  /// Profiles the stream fused, and so learns whether it ends within `sample`. It comes before all else.
  void profile_fused();

  [[nodiscard]] const inspect::Readings& fused_readings() const { return fused_readings_; }
  /// Those of the fused stream, with the elements that passed each for one of the source.
  [[nodiscard]] const std::vector<std::pair<Pipe, double>>& pipes() const { return pipes_; }
  /// For each run, or nothing if it is cut short.
  [[nodiscard]] std::optional<std::uint64_t> elements() const { return elements_; }
  [[nodiscard]] inspect::Results results() const { return results_; }

  Pace time(const Arrangement& arrangement);
  /// Fills in the latencies and readings of a layout whose rate is known.
  void profile(const Arrangement& arrangement, inspect::Layout& layout);

 private:
  class Attempt;
  /// Where the elements of a stream that is cut short are counted.
  struct Counted {
    Gap gap;
    double passed;  // for one of the source
  };
  struct Recording {
    inspect::Readings readings;
    std::vector<Duration> latencies;
    std::shared_ptr<Surveyor> first;
    bool first_ended = false;
  };

  Recording record(const Cuts& cuts, std::uint64_t time_every);
  Pace time_whole_runs(const Arrangement& arrangement);
  Pace time_a_sample(const Cuts& cuts);

  Start start_;
  Admit admit_;
  Duration sample_;
  inspect::Readings fused_readings_;
  std::vector<std::pair<Pipe, double>> pipes_;
  std::optional<Counted> counted_;
  std::optional<std::uint64_t> elements_;
  inspect::Results results_ = inspect::Results::not_compared;
  std::size_t checked_ = 0;
};

}  // namespace penstock::detail::survey
