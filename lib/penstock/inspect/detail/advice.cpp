#include <penstock/inspect/detail/advice.hpp>

#include <penstock/inspect/detail/text.hpp>

namespace penstock::detail::survey {
namespace {

constexpr double dominant_share = 0.75;
// Below this for each element, handing work to other threads costs about what it gains.
constexpr double worth_sharing = 250e-9;

std::string about_a_dominant_stage(const inspect::Layout& fused, bool is_cut, const TriedParallel& tried) {
  const inspect::StageReading* stage = fused.readings.bottleneck();
  if (stage == nullptr) return {};
  const double load = fused.readings.load(*stage);
  if (load < dominant_share) return {};
  const std::string opening = join(is_cut ? " More cuts" : " Cuts", " cannot help, as ", stage->name);
  if (stage->waiting > stage->busy)
    return join(opening, " sets the pace by waiting, ", show_share(load), " of the time.");
  if (stage->name == tried.stage)
    return join(opening, " takes ", show_share(load),
                " of the time, and flow::map_parallel gained nothing there.");
  const bool heavy = share(seconds(stage->busy), static_cast<double>(stage->in)) >= worth_sharing;
  return join(opening, " takes ", show_share(load), " of the time",
              heavy ? ": if its elements are independent, use flow::map_parallel there." : ".");
}

}  // namespace

std::string advise(Choice choice, const std::vector<std::string>& cut_after, const inspect::Layout& fused,
                   const inspect::Layout& written, const inspect::Layout& advised,
                   const TriedParallel& tried) {
  const bool has_cuts = written.readings.diagram.islands > fused.readings.diagram.islands;
  const std::string gain =
      join(" is ", show_number(share(advised.rate.median, fused.rate.median)), " times as fast as fused.");
  if (choice == Choice::parallel) {
    return join("Write `flow::map_parallel(", tried.workers, ", ...)` in place of ", tried.stage,
                has_cuts ? ", and remove async() and flow::boundary()" : "", ": that", gain);
  }
  std::string text;
  if (choice == Choice::fused) {
    text =
        join(has_cuts ? "Remove async() and flow::boundary()" : "Leave it fused", ": no cut made it faster.");
  } else if (choice == Choice::as_written) {
    text = "Leave it as it is written: it" + gain;
  } else {
    text = "Write `| flow::boundary()`";
    for (const std::string& name : cut_after)
      text += join(&name == cut_after.data() ? "" : " and", " after ", name);
    text += join(has_cuts ? ", in place of the boundaries it has" : "", ": that", gain);
  }
  return text + about_a_dominant_stage(fused, choice != Choice::fused, tried);
}

std::string explain_doubt(const Judgement& judgement) {
  if (judgement.doubt == inspect::Doubt::too_few_cores) {
    return join("Cannot tell: the machine was short of a core twice, with ",
                show_number(judgement.cores_free), " free of ", judgement.cores_wanted,
                ". Stop other work and compare again, or lower `cores`.");
  }
  return join("Cannot tell: the timings were too noisy twice, with a spread of ",
              show_share(judgement.spread),
              ". Stop other work and compare again, or raise `sample` and `repeats`.");
}

}  // namespace penstock::detail::survey
