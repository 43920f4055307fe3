#include <penstock/remote/node.hpp>

#include <penstock/remote/detail/session_manager.hpp>
#include <penstock/sink/first.hpp>
#include <penstock/source/single.hpp>

namespace penstock::remote {
namespace {

/// The list of offers is itself a source, under the one name that a user's cannot have.
constexpr const char* listing = "";

std::vector<Offer> offers_in(const detail::Catalogue& catalogue) {
  std::vector<Offer> offers;
  for (auto& [name, signature] : catalogue.signatures()) {
    if (name != listing) offers.push_back({name, std::move(signature)});
  }
  return offers;
}

std::shared_ptr<detail::Catalogue> new_catalogue() {
  auto catalogue = std::make_shared<detail::Catalogue>();
  catalogue->add(listing, detail::offered(std::function{[weak = std::weak_ptr{catalogue}] {
                   const auto offered = weak.lock();
                   if (!offered) throw Aborted{"the node was closed"};
                   return source::single(offers_in(*offered));
                 }}));
  return catalogue;
}

}  // namespace

Node::Node(Runtime& runtime, NodeOptions options)
    : engine_(runtime),
      catalogue_(new_catalogue()),
      unmatched_(std::make_shared<detail::UnmatchedRules>(options.placement)),
      sessions_(std::make_unique<detail::SessionManager>(runtime, std::move(options), *catalogue_)) {}

Node::~Node() { unmatched_->log_unless_refused(); }

std::string Node::address() const {
  if (!sessions_->options().port) throw Error{"this node does not listen; give it the option `port`"};
  return sessions_->address().text();
}

void Node::reload(const Tls& tls) { sessions_->reload(tls); }

Future<std::vector<Offer>> Node::list(const std::string& address) const {
  return (source<std::vector<Offer>>(address, listing) | penstock::sink::last()).run(engine_);
}

void Node::add(const std::string& name, detail::Offered offered) {
  require(name != listing, "an offer needs a name");
  catalogue_->add(name, std::move(offered));
}

std::shared_ptr<const detail::Target> Node::target(const std::string& address, detail::Open open) const {
  return std::make_shared<const detail::Target>(
      detail::Target{sessions_->outbox(), detours_, detail::Address::parse(address).text(), std::move(open)});
}

std::shared_ptr<const detail::Target> Node::anywhere(detail::Open open) const {
  return std::make_shared<const detail::Target>(
      detail::Target{sessions_->outbox(), detours_, "", std::move(open)});
}

detail::SpreadPlan Node::plan(const Workers& workers, detail::Open open, const SpreadOptions& options) const {
  require(options.in_flight.value > 0 && options.in_flight.value <= 1U << 20,
          "`in_flight` is from 1 to 2^20");
  require(options.patience > Duration::zero(), "`patience` must be positive");
  // Where results are not counted, only a worker's credit says how much room it has.
  if (!options.ordered && !options.repeatable)
    open.window = static_cast<std::uint32_t>(options.in_flight.value);
  return {sessions_->outbox(), workers, std::move(open), options};
}

std::optional<std::string> Node::elsewhere(const std::string& name) const {
  const auto& rules = sessions_->options().placement.rules();
  const auto rule = rules.find(name);
  if (rule == rules.end() || rule->second == sessions_->address().text()) return std::nullopt;
  return rule->second;
}

}  // namespace penstock::remote
