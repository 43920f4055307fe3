#include <penstock/graph/detail/splitter.hpp>

#include <algorithm>

namespace penstock::detail {

SubstreamWatch::SubstreamWatch(Duration run_within)
    : run_within_(run_within), exit_(std::make_shared<SplitterExit>()) {}

void SubstreamWatch::await(std::shared_ptr<FeedLine> line, const Context& context) {
  waiting_.push({std::move(line), later(context.now(), run_within_)});
}

std::exception_ptr SubstreamWatch::find_neglect(Context& context) {
  const auto neglect = [&context](const char* how) {
    return std::make_exception_ptr(SubstreamNotRun{"a substream of " + context.name() + how});
  };
  for (; waiting(); waiting_.pop()) {
    const FeedUse use = waiting_.front().line->use();
    if (use == FeedUse::dropped && !downstream_left()) {
      return neglect(" was dropped without being run (to discard one, run it through flow::take(0))");
    }
    if (use != FeedUse::not_yet_run) continue;
    if (std::exchange(suspended_, false)) not_before_ = later(context.now(), run_within_);
    if (!context.reached(std::max(waiting_.front().deadline, not_before_))) break;
    suspended_ = context.chain().run->await_sources_held_up();
    if (suspended_) break;
    return neglect(" was not run in time (run each as it comes, or raise run_within)");
  }
  return nullptr;
}

void SubstreamWatch::note_blocked(const Context& context) {
  context.chain().run->note_blocked();
  if (std::exchange(noted_, true)) return;
  context.chain().run->note_suspect(context.name() + " (its substreams must be read side by side)");
}

}  // namespace penstock::detail
