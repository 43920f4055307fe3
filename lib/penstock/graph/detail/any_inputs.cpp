#include <penstock/graph/detail/any_inputs.hpp>

#include <penstock/core/materializer.hpp>
#include <penstock/core/scheduler/island.hpp>

#include <utility>

namespace penstock::detail {

namespace {

// Demand takes one round of the island's polls for each edge that it crosses on its way to a source.
constexpr unsigned char most_rounds = 4;

}  // namespace

void AnyInput::stir() noexcept {
  if (all_ == nullptr) return;
  if (!std::exchange(stirred_, true)) all_->stirred_.add(*this);
  all_->join_line(*this);
  all_->context_->wake();
}

void AnyInput::expect() noexcept {
  patience_ = most_rounds;
  look_again();
}

// That is no news to other fan-ins, or two that wait would keep each other waiting for ever.
void AnyInput::look_again() noexcept {
  if (all_ == nullptr) return;
  const Scoped idly{all_->context_->chain().island->wakes_idly, true};
  stir();
}

void AnyInput::came_first() noexcept {
  came_ = true;
  expect();
}

void AnyInput::end(const std::exception_ptr& failure) noexcept {
  if (std::exchange(ended_, true)) return;
  patience_ = 0;
  --all_->running_;
  all_->ended_.add(*this);
  all_->join_line(*this);
  failure_ = failure;
  if (failure) all_->failed_.add(*this);
}

void AnyInput::cancel() {
  if (std::exchange(cancelled_, true)) return;
  if (std::exchange(failure_, nullptr)) all_->failed_.remove(*this);
  end(nullptr);
  full_ = false;
  wish_ = Wish::none;
  stop();
}

void AnyInputs::add(AnyInput& input, const Context& context) {
  context_ = &context;
  input.all_ = this;
  input.index_ = running_++;
  input.stirred_ = true;
  stirred_.add(input);
  line_.add(input);
}

bool AnyInputs::find(bool (AnyInput::*is)() const) const {
  AnyInput* input = ended_.oldest();
  while (input != nullptr && !(input->*is)()) input = decltype(ended_)::after(*input);
  return input != nullptr;
}

std::exception_ptr AnyInputs::failure() const {
  AnyInput* input = failed_.oldest();
  while (input != nullptr && input->has()) input = decltype(failed_)::after(*input);
  return input != nullptr ? input->failure_ : nullptr;
}

void AnyInputs::begin_poll() {
  due_.clear();
  while (!stirred_.empty()) due_.emplace_back(&stirred_.pop())->stirred_ = false;
  for (AnyInput* input : due_) {
    if (!input->pending()) continue;
    if (!std::exchange(input->came_, false)) {
      const Chain& chain = context_->chain();
      input->patience_ = chain.island->has_woken_besides(chain) ? input->patience_ - 1 : 0;
    }
    if (input->pending()) input->look_again();
  }
}

bool AnyInputs::end_poll(bool demand) {
  bool polled = false;
  for (AnyInput* input : due_) {
    if (!input->needs_poll_) continue;
    input->catch_up(demand);
    polled = true;
  }
  return polled;
}

}  // namespace penstock::detail
