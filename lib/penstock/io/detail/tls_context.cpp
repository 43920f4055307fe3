#include <penstock/io/detail/tls_context.hpp>

#include <penstock/core/errors.hpp>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <system_error>

namespace penstock::detail {
namespace {

constexpr int verify_peer = SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT;

bool is_ip_address(const std::string& host) {
  ASN1_OCTET_STRING* const address = a2i_IPADDRESS(host.c_str());
  const bool parsed = address != nullptr;
  ASN1_OCTET_STRING_free(address);
  return parsed;
}

/// OpenSSL would take no name for any, and ".example" for all that end so.
bool is_whole_name(const std::string& name) { return !name.empty() && !name.starts_with('.'); }

void check(bool worked, const std::string& action) {
  if (!worked) throw Error{action + ": " + take_openssl_error()};
}

std::string cannot_use(const char* what, const std::string& path) {
  return std::string{"cannot use "} + what + " \"" + path + '"';
}

std::string refusal_for(long verdict) {
  return std::string{"its certificate is refused: "} + X509_verify_cert_error_string(verdict);
}

}  // namespace

void FreeOpenSsl::operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
void FreeOpenSsl::operator()(SSL* session) const { SSL_free(session); }

TlsContext::TlsContext(Oldest version) {
  ERR_clear_error();
  context_.reset(SSL_CTX_new(TLS_method()));
  check(context_ != nullptr, "cannot start OpenSSL");
  SSL_CTX* const context = context_.get();
  const int oldest = version == Oldest::tls_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION;
  if (SSL_CTX_get_min_proto_version(context) < oldest) SSL_CTX_set_min_proto_version(context, oldest);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // No session is resumed, so that every connection shows a certificate.
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  // It would otherwise ask at the terminal for the passphrase of a key.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
}

void TlsContext::use_certificate(const std::string& certificate, const std::string& key) {
  SSL_CTX* const context = context_.get();
  if (SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) != 1) {
    throw Error{cannot_use("the certificate", certificate) + ": " + take_openssl_error() +
                " (it must be in PEM)"};
  }
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    throw Error{cannot_use("the key", key) + ": " + take_openssl_error() +
                " (it must be that of the certificate, in PEM, and with no passphrase)"};
  }
}

void TlsContext::trust(const std::string& authority) {
  check(SSL_CTX_load_verify_file(context_.get(), authority.c_str()) == 1,
        cannot_use("the authority", authority));
  // OpenSSL would otherwise demand the root too, and so admit what any of its intermediates has signed.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(context_.get()), X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_verify(context_.get(), verify_peer, nullptr);
}

void TlsContext::trust_as_system_does() {
  check(SSL_CTX_set_default_verify_paths(context_.get()) == 1, "cannot use the system's authorities");
  SSL_CTX_set_verify(context_.get(), verify_peer, nullptr);
}

void TlsContext::admit_only(std::vector<std::string> clients) {
  for (const std::string& name : clients) {
    // OpenSSL would demand an address besides one of the names.
    if (!is_whole_name(name) || is_ip_address(name)) {
      throw std::invalid_argument{"`clients` takes whole DNS names, and \"" + name + "\" is not one"};
    }
  }
  clients_ = std::move(clients);
}

Ssl TlsContext::new_session() const {
  Ssl session{SSL_new(context_.get())};
  check(session != nullptr, "cannot start a TLS session");
  return session;
}

Ssl TlsContext::calling(const std::string& host) const {
  if (!is_whole_name(host)) throw Error{"TLS needs the server's whole name, and \"" + host + "\" is not one"};
  Ssl session = new_session();
  SSL* const ssl = session.get();
  SSL_set_connect_state(ssl);
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool named =
      is_ip_address(host)
          ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) == 1
          : SSL_set1_host(ssl, host.c_str()) == 1 && SSL_set_tlsext_host_name(ssl, host.c_str()) == 1;
  if (!named) throw Error{cannot_use("the server's name", host) + ": " + take_openssl_error()};
  return session;
}

Ssl TlsContext::answering() const {
  Ssl session = new_session();
  SSL_set_accept_state(session.get());
  SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_WILDCARDS);
  for (const std::string& name : clients_) {
    check(SSL_add1_host(session.get(), name.c_str()) == 1, "cannot check a client's name");
  }
  return session;
}

std::string TlsContext::refusal_of(const SSL* session) const {
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> trial{X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free};
  check(trial != nullptr &&
            X509_STORE_CTX_init(trial.get(), SSL_CTX_get_cert_store(context_.get()),
                                SSL_get0_peer_certificate(session), SSL_get_peer_cert_chain(session)) == 1,
        "cannot check a certificate");
  if (SSL_is_server(session) == 1) {
    const Ssl model = answering();  // which has the names of the clients
    check(X509_VERIFY_PARAM_set1(X509_STORE_CTX_get0_param(trial.get()), SSL_get0_param(model.get())) == 1,
          "cannot check a client's name");
  }
  X509_STORE_CTX_set_flags(trial.get(), X509_V_FLAG_NO_CHECK_TIME);
  if (X509_verify_cert(trial.get()) == 1) return "";
  ERR_clear_error();
  return refusal_for(X509_STORE_CTX_get_error(trial.get()));
}

std::string certificate_refusal(const SSL* session) {
  const long verdict = SSL_get_verify_result(session);
  if (verdict == X509_V_OK || SSL_get_verify_mode(session) == SSL_VERIFY_NONE) return "";
  return refusal_for(verdict);
}

std::string take_openssl_error() {
  const unsigned long first = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(first)) return std::generic_category().message(ERR_GET_REASON(first));
  const char* const reason = ERR_reason_error_string(first);
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

}  // namespace penstock::detail
