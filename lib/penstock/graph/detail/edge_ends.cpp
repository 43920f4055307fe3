#include <penstock/graph/detail/edge_ends.hpp>

#include <algorithm>
#include <stdexcept>

namespace penstock::detail {

AnyOutputs::AnyOutputs(Edges edges) : edges_(std::move(edges)), last_wanted_(edges_.front().get()) {}
AnyOutputs::AnyOutputs(AnyOutputs&&) noexcept = default;
AnyOutputs::~AnyOutputs() { close(nullptr); }

void AnyOutputs::place(Materializer& materializer) const {
  for (const auto& edge : edges_) edge->place_end(materializer, true);
}

void AnyOutputs::start(const Context& context) {
  for (const auto& edge : edges_) edge->start_writing(context, &tally);
}

void AnyOutputs::close(const std::exception_ptr& error) const noexcept {
  for (const auto& edge : edges_) edge->close(error);
}

void AnyOutputs::give_mark(const Mark& mark) const {
  for (const auto& edge : edges_) {
    if (!edge->stopped() || edge->cause() || is_over(false)) edge->give_mark(mark);
  }
}

std::exception_ptr AnyOutputs::cause() const {
  for (const auto& edge : edges_) {
    if (edge->cause()) return edge->cause();
  }
  return nullptr;
}

void AnyOutputs::refuse(const std::string& index) const {
  throw std::out_of_range{std::string{tally.writer->label().kind} + " has " + std::to_string(size()) +
                          " outputs, and its function chose number " + index};
}

bool AnyOutputs::find_wanted() {
  const auto found = std::ranges::find_if(edges_, &AnyEdge::wanted);
  if (found != edges_.end()) last_wanted_ = found->get();
  return found != edges_.end();
}

Ack AnyOutputs::wait(bool eager) {
  if (is_over(eager)) return Ack::stop;
  tally.waits = true;
  if (tally.full != 0) tally.writer->chain().run->note_blocked();
  return Ack::pause;
}

}  // namespace penstock::detail
