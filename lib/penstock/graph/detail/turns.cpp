#include <penstock/graph/detail/turns.hpp>

#include <algorithm>
#include <limits>

namespace penstock::detail {
namespace {
constexpr std::size_t longest_burst = 256;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
}  // namespace

Turns::Turns(Style style, std::vector<std::size_t> shares)
    : style_(style), shares_(std::move(shares)), left_(shares_.empty() ? 0 : shares_.front()) {}

Turns Turns::fair() { return {Style::fair, {1}}; }

Turns Turns::preferring_first() { return {Style::preferring_first, {1}}; }

Turns Turns::weighted(const std::vector<Count>& weights, std::size_t inputs) {
  require(weights.size() == inputs, "merge_prioritized needs one weight for each input");
  std::vector<std::size_t> shares;
  for (const Count weight : weights) {
    require(weight.value > 0, "merge_prioritized needs weights of at least 1");
    shares.push_back(weight.value);
  }
  return {Style::weighted, std::move(shares)};
}

Turns Turns::strict(Count segment) {
  require(segment.value > 0, "interleave needs a segment of at least one element");
  return {Style::strict, {segment.value}};
}

void Turns::begin_round(std::size_t inputs) {
  inputs_ = inputs;
  idle_ = 0;
  if (style_ == Style::preferring_first) give_to(0);
}

void Turns::give_to(std::size_t input) {
  current_ = input;
  left_ =
      style_ == Style::preferring_first && input == 0 ? unlimited : shares_[shares_.size() > 1 ? input : 0];
}

void Turns::after(const Outcome& outcome) {
  const bool gave = outcome.unused != left_;
  idle_ = gave ? 0 : idle_ + 1;
  const bool unfinished = outcome.unused != 0 && !outcome.ended;
  if (unfinished && (style_ == Style::strict || (style_ == Style::weighted && outcome.paused))) {
    left_ = outcome.unused;
    idle_ = inputs_;
  } else {
    const std::size_t input = following(current_);
    if (style_ == Style::fair && input == 0 && idle_ < inputs_) {
      shares_[0] = std::min(shares_[0] * 2, longest_burst);
    }
    give_to(input);
  }
}

}  // namespace penstock::detail
