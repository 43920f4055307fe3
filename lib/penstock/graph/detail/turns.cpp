#include <penstock/graph/detail/turns.hpp>

#include <algorithm>
#include <limits>

namespace penstock::detail {
namespace {
constexpr std::size_t longest_burst = 256;
constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();
}  // namespace

Turns::Turns(Style style, std::vector<std::size_t> shares) : style_(style), shares_(std::move(shares)) {}

Turns Turns::fair() { return {Style::fair, {1}}; }

Turns Turns::preferring(std::size_t input) {
  std::vector<std::size_t> shares{1, 1};
  shares[input] = unlimited;
  return {Style::preferring, std::move(shares)};
}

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

void Turns::persist(Archive& archive) {
  if (style_ != Style::strict) return;
  auto turn = saved_;
  if (current_ != nullptr) turn = {current_->index(), is_over_ ? 0 : current_->quota};
  archive(turn);
  if (archive.restoring()) saved_ = turn;
}

bool Turns::resume(AnyInputs& inputs) {
  const auto [index, quota] = *std::exchange(saved_, std::nullopt);
  for (std::size_t passed = 0; passed < index && inputs.first_in_line() != nullptr; ++passed)
    inputs.pass_turn();
  current_ = inputs.first_in_line();
  if (current_ == nullptr) return false;
  current_->quota = static_cast<std::size_t>(quota);
  is_over_ = quota == 0;
  return !is_over_;
}

void Turns::adapt(AnyInputs& inputs, const AnyInput* last) {
  inputs_ = &inputs;
  const AnyInput* const first = inputs.first_in_line();
  if (first == nullptr) return;
  if (style_ == Style::preferring) {
    if (shares_[first->index()] != unlimited && !inputs.is_alone_in_line()) inputs.pass_turn();
  } else if (last != nullptr && first->index() <= last->index()) {
    shares_[0] = std::min(shares_[0] * 2, longest_burst);
  }
}

}  // namespace penstock::detail
