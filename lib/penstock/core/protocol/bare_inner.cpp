#include <penstock/core/protocol/bare_inner.hpp>

#include <penstock/core/checkpoint/saver.hpp>

namespace penstock::detail {

Directive BareChain::threw(const Label& label, bool on_element) noexcept {
  const Directive directive = on_element ? context->supervise(std::current_exception()) : Directive::stop;
  if (directive == Directive::stop) {
    fail(label, std::current_exception());
    end();
  }
  return directive;
}

void BareChain::fail(const Label& label, std::exception_ptr error) noexcept {
  try {
    if (error) context->chain().run->note_failure(error, describe(label, context->attributes().get()));
  } catch (const std::bad_alloc&) {  // only the stage's name in the log is at stake
  }
  if (ticket_) ticket_->note_failure(error);
  failure_ = std::move(error);
}

void BareChain::join_saves(void* self) {
  if (ended || ticket_->slot.had_ended) end();
  ticket_->start({ticket_->slot.stage.table, self}, nullptr);
  static_cast<LinkBase&>(*context).note_bare_source();
}

void BareChain::vet(const Context& host, const StageNote& stage) {
  Materializer materializer{host};
  if (BuildObserver* const observer = materializer.begin_stage(stage)) observer->leave(materializer);
}

}  // namespace penstock::detail
