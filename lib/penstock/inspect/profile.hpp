#pragma once

#include <penstock/inspect/detail/reshape.hpp>
#include <penstock/inspect/readings.hpp>

#include <chrono>
#include <memory>

namespace penstock::inspect {

struct ProfileOptions {
  Duration every = std::chrono::milliseconds{5};  ///< the time between two samples
};

/// Samples a running stream, on a thread of its own, until that has ended. Copies share the
/// readings, and any thread may ask for them. Dropping the last leaves the stream running.
class Profile {
 public:
  Profile(std::shared_ptr<detail::survey::Surveyor> surveyor, const ProfileOptions& options);

  [[nodiscard]] Readings read() const;
  /// Takes a sample now, beside those that are taken anyway.
  void sample() const;

 private:
  class Sampler;
  std::shared_ptr<Sampler> sampler_;
};

template <class Mat>
struct Profiled {
  Profile profile;
  Mat value;
};

/// Runs a stream as it is written, with a tap between its stages. Stages that are fused inside one
/// erased part have none between them, and are read as one.
template <WholeStream B>
[[nodiscard]] Profiled<MaterializedOf<B>> profile(Engine& engine, const B& stream,
                                                  const ProfileOptions& options = {}) {
  namespace survey = detail::survey;
  require(options.every > Duration::zero(), "a profile needs some time between its samples");
  const auto surveyor = std::make_shared<survey::Surveyor>(survey::Plan{.tap_everywhere = true});
  auto value = survey::run_surveyed(engine, survey::with_seams(stream), surveyor);
  return {Profile{surveyor, options}, std::move(value)};
}

}  // namespace penstock::inspect
