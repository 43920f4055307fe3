#include <penstock/remote/detail/routes.hpp>

#include <penstock/remote/detail/address.hpp>
#include <penstock/remote/errors.hpp>

namespace penstock::remote::detail {

void InputRoute::stop(const std::exception_ptr& cause) {
  if (link_) link_->stop(cause);
  client_.stop(cause);
  if (counts_) counts_->input_has_ended = true;
}

std::function<void()> InputRoute::acknowledgement() {
  if (counts_) return {};  // the client's save has all that it has sent
  return both(link_ ? link_->acknowledgement() : nullptr, client_.acknowledgement());
}

bool InputRoute::settle() {
  const Inflow::Gathered gathered = client_.gather();
  counts_->received = gathered.count;
  return !gathered.failure;
}

Inflow* InputRoute::current(const Context& context) {
  if (awaits_ticket_) {
    if (std::optional<Ticket> ticket = stream_->take_ticket()) {
      const std::string address = Address::parse(ticket->address).text();
      const Open request{.name = "", .signature = "", .ticket = std::move(ticket->code)};
      link_.emplace().start(Stream::open(stream_->outbox(), address, request), context, adapter_);
      reads_link_ = true;
    } else if (!client_.has_element() && !client_.ended()) {
      return nullptr;
    }
    awaits_ticket_ = false;
  }
  if (reads_link_ && link_->ended()) leave_link();
  return reads_link_ && !stream_->cut() ? &*link_ : &client_;
}

void InputRoute::leave_link() {
  if (link_->failure()) stream_->send(Detour{describe(link_->failure())});
  link_->stop(link_->failure());
  reads_link_ = false;
}

void OutputRoute::start(const Context& context) {
  context_ = &context;
  client_.start(served_.client, context, served_.adapters.output);
  if (served_.link) link_.start(served_.link, context, served_.adapters.output);
}

void OutputRoute::stop(const std::exception_ptr& cause) {
  client_.stop();
  link_.stop();
  if (served_.counts) served_.counts->output_has_ended = true;
  if (!has_marks_) return;
  // The run is not over while it has marks, and the client may hold those back until it knows of the ending.
  client_.finish(cause, *context_);
  if (!cause) return;
  served_.client->give_up_receipts(cause);
  if (served_.link) served_.link->give_up_receipts(cause);
}

void OutputRoute::copy_mark(const Mark& mark) {
  has_marks_ = true;
  if (way_ != Way::to_client) link_.copy_mark(mark);
  if (way_ == Way::to_client || way_ == Way::undecided) client_.copy_mark(mark);
}

bool OutputRoute::settle(bool is_full) const {
  SavedCounts& counts = *served_.counts;
  counts.sent = served_.client->sent_count();
  if (counts.input_has_ended) counts.received = UINT64_MAX;
  return !is_full || !served_.client->client_takes_more();
}

Ack OutputRoute::room() {
  if (served_.client->cut()) return Ack::stop;
  if (way_ == Way::undecided) decide();
  if (way_ == Way::to_client) return served_.client->room();
  if (way_ == Way::direct) return served_.link->room();
  if (way_ == Way::awaiting_receipt && served_.link->cut()) {
    if (served_.link->cause()) return Ack::stop;
    way_ = Way::delivered;
  }
  return Ack::pause;
}

void OutputRoute::decide() {
  if (served_.link->room() == Ack::more) {
    way_ = Way::direct;
  } else if (served_.client->room() == Ack::more) {
    way_ = Way::to_client;
    served_.link->finish(nullptr);
  }
}

std::exception_ptr OutputRoute::cause() const {
  if (served_.client->cut()) return served_.client->cause();
  std::exception_ptr cause = served_.link->cause();
  if (!holds<PeerLost>(cause)) return cause;
  // Which its client gets as `PeerLost`.
  return std::make_exception_ptr(Aborted{"its direct link to the next stage broke: " + describe(cause)});
}

void OutputRoute::close() {
  if (way_ != Way::direct) return;
  way_ = Way::awaiting_receipt;
  served_.link->finish(nullptr);
}

}  // namespace penstock::remote::detail
