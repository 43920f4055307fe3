#include <penstock/remote/detail/trust.hpp>

#include <penstock/core/errors.hpp>

namespace penstock::remote::detail {

Trust::Trust(const NodeOptions& options)
    : insecure_(options.insecure),
      listens_(options.port.has_value()),
      tls_(options.tls ? load(*options.tls) : nullptr) {}

void Trust::reload(const Tls& tls) {
  require(this->tls() != nullptr, "a node that was made without the option `tls` cannot reload it");
  std::shared_ptr<const TlsContext> loaded = load(tls);
  const std::lock_guard lock{mutex_};
  tls_.swap(loaded);
}

std::shared_ptr<const TlsContext> Trust::tls() const {
  const std::lock_guard lock{mutex_};
  return tls_;
}

std::shared_ptr<const TlsContext> Trust::load(const Tls& tls) const {
  require(!listens_ || !tls.clients.empty(), "a node that listens with TLS must name its `clients`");
  auto context = std::make_shared<TlsContext>(TlsContext::Oldest::tls_1_3);
  context->admit_only(tls.clients);
  context->use_certificate(tls.certificate, tls.key);
  context->trust(tls.authority);
  return context;
}

}  // namespace penstock::remote::detail
