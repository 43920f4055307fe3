#include <penstock/graph/detail/wiring.hpp>

#include <stdexcept>

namespace penstock::detail {

Plug::Plug(const State& state) : state_(std::make_shared<State>(state)) {}

std::string Plug::name() const {
  std::string text = state_->after_flow ? "the flow after " : "";
  if (state_->index) {
    text += "output " + std::to_string(*state_->index);
  } else {
    text += state_->is_input ? "the input" : "the output";
  }
  return text + " of " + describe(state_->label);
}

Wiring& Plug::wiring() const {
  if (state_->wiring == nullptr) {
    throw std::invalid_argument{name() +
                                " is used after its graph was built (keep ports inside the function)"};
  }
  return *state_->wiring;
}

void Plug::connect(const Wiring& to) const {
  if (&wiring() != &to) throw std::invalid_argument{name() + " belongs to another graph"};
  if (std::exchange(state_->connected, true)) {
    throw std::invalid_argument{name() + " is connected twice (" +
                                (state_->is_input ? "merge what it should take" : "broadcast it first") +
                                ")"};
  }
}

Wiring::Wiring(Materializer& materializer, bool spare_place)
    : materializer_(materializer), spare_place_(spare_place) {}

Wiring::~Wiring() {
  for (const Plug& plug : plugs_) plug.state_->wiring = nullptr;
}

Plug Wiring::add(const Plug::State& state) { return plugs_.emplace_back(Plug{state}); }

Plug Wiring::output(const Label& label, std::optional<std::size_t> index) {
  return add({this, label, index});
}

Plug Wiring::input(const Label& label) { return add({this, label, {}, true}); }

Plug Wiring::after(const Plug& before) {
  return add({this, before.label(), before.state_->index, false, true});
}

void Wiring::note_junction(const Label& label) const { materializer_.run().note_suspect(describe(label)); }

void Wiring::note_cycle(const Label& label) const {
  materializer_.run().note_suspect("the cycle through " + describe(label));
}

void Wiring::check() const {
  for (const Plug& plug : plugs_) {
    if (plug.state_->connected) continue;
    throw std::invalid_argument{
        plug.name() + " is not connected (" +
        (plug.state_->is_input ? "lead a port to it" : "end it with a sink, such as sink::ignore()") + ")"};
  }
}

}  // namespace penstock::detail
