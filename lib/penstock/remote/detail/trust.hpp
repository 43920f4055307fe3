#pragma once

#include <penstock/io/detail/tls_context.hpp>
#include <penstock/remote/options.hpp>

#include <memory>
#include <mutex>

namespace penstock::remote::detail {

using penstock::detail::TlsContext;

/// Whom a node may talk to. Any thread may use it.
class Trust {
 public:
  /// Reads the certificates, or throws why it cannot.
  explicit Trust(const NodeOptions& options);

  /// Reads other certificates. If that throws, it keeps those that it has.
  void reload(const Tls& tls);

  [[nodiscard]] bool allows_other_hosts() const { return insecure_ || tls() != nullptr; }
  /// Null without TLS.
  [[nodiscard]] std::shared_ptr<const TlsContext> tls() const;

 private:
  [[nodiscard]] std::shared_ptr<const TlsContext> load(const Tls& tls) const;

  const bool insecure_;
  const bool listens_;
  mutable std::mutex mutex_;
  std::shared_ptr<const TlsContext> tls_;
};

}  // namespace penstock::remote::detail
