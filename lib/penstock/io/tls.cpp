#include <penstock/io/tls.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/io/detail/tls_context.hpp>
#include <penstock/io/detail/tls_session.hpp>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509_vfy.h>

namespace penstock::detail {
namespace {

/// The way out, for the failures that have a usual one.
const char* advice_after_failure(const SSL* ssl) {
  switch (SSL_get_verify_result(ssl)) {
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
      return " (to trust it, give the root of its chain as `authority`)";
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return SSL_is_server(ssl) == 1 ? " (its subjectAltName must have a name in `clients`)"
                                     : " (its subjectAltName must have the host, or the `server_name`)";
    default:
      return "";
  }
}

/// OpenSSL reads and writes the buffers of the call that is under way, through a BIO of this class.
class OpenSslSession final : public TlsSession {
 public:
  OpenSslSession(Ssl ssl, bool strict) : ssl_(std::move(ssl)), requires_close_notify_(strict) {
    BIO* const bio = BIO_new(bio_method());
    if (bio == nullptr) throw std::bad_alloc{};
    BIO_set_data(bio, this);
    SSL_set_bio(ssl_.get(), bio, bio);
  }

  Decrypted decrypt(std::string_view incoming, std::span<char> room, std::string& outgoing) override {
    begin_call(outgoing);
    incoming_ = incoming;
    int result = established_ ? 1 : SSL_do_handshake(ssl_.get());
    established_ = result == 1;

    Decrypted plain;
    for (std::size_t length = 0; result == 1 && !incoming_.empty(); plain.length += length) {
      length = 0;
      result = SSL_read_ex(ssl_.get(), room.data() + plain.length, room.size() - plain.length, &length);
    }
    const int error = SSL_get_error(ssl_.get(), result);
    plain.closed = established_ && error == SSL_ERROR_ZERO_RETURN;
    if (!plain.closed && error != SSL_ERROR_NONE && error != SSL_ERROR_WANT_READ) plain.failure = failure();
    incoming_ = {};
    return plain;
  }

  void encrypt(std::string_view bytes, std::string& outgoing) override {
    begin_call(outgoing);
    std::size_t taken = 0;
    if (SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &taken) != 1) {
      throw Error{"cannot encrypt: " + take_openssl_error()};
    }
  }

  void close(std::string& outgoing) override {
    begin_call(outgoing);
    if (SSL_shutdown(ssl_.get()) < 0) ERR_clear_error();
  }

  [[nodiscard]] bool established() const override { return established_; }
  [[nodiscard]] bool can_encrypt() const override { return SSL_in_init(ssl_.get()) == 0; }
  [[nodiscard]] bool requires_close_notify() const override { return requires_close_notify_; }

 private:
  // A peer could otherwise provoke alerts without end, and never read them.
  static constexpr std::size_t most_outgoing = std::size_t{1} << 20;

  void begin_call(std::string& outgoing) {
    outgoing_ = &outgoing;
    if (ERR_peek_error() != 0) ERR_clear_error();  // or another's would be taken for ours
  }

  [[nodiscard]] std::string failure() const {
    const bool not_tls = ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER;
    const std::string reason = take_openssl_error();
    const std::string refusal = certificate_refusal(ssl_.get());
    if (!refusal.empty()) return refusal + advice_after_failure(ssl_.get());
    return not_tls ? reason + " (does it speak TLS on this port?)" : reason;
  }

  static OpenSslSession& owner(BIO* bio) { return *static_cast<OpenSslSession*>(BIO_get_data(bio)); }

  static int give_incoming(BIO* bio, char* room, std::size_t size, std::size_t* given) {
    std::string_view& incoming = owner(bio).incoming_;
    *given = incoming.copy(room, size);
    incoming.remove_prefix(*given);
    BIO_clear_retry_flags(bio);
    if (*given == 0) BIO_set_retry_read(bio);
    return *given != 0 ? 1 : 0;
  }

  static int take_outgoing(BIO* bio, const char* bytes, std::size_t size, std::size_t* taken) try {
    std::string& outgoing = *owner(bio).outgoing_;
    BIO_clear_retry_flags(bio);
    if (outgoing.size() > most_outgoing) return 0;
    outgoing.append(bytes, size);
    *taken = size;
    return 1;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  static const BIO_METHOD* bio_method() {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* const made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "penstock");
      if (made == nullptr) throw std::bad_alloc{};
      BIO_meth_set_read_ex(made, give_incoming);
      BIO_meth_set_write_ex(made, take_outgoing);
      BIO_meth_set_ctrl(made,
                        [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    return method;
  }

  Ssl ssl_;
  bool requires_close_notify_;
  bool established_ = false;
  std::string_view incoming_;
  std::string* outgoing_ = nullptr;
};

class ClientSessions final : public TlsSessions {
 public:
  explicit ClientSessions(const tls::ClientOptions& options) : options_(options) {
    require(options.certificate.empty() == options.key.empty(),
            "tls::client needs a certificate and its key together");
    require(!options.insecure || options.authority.empty(),
            "tls::client cannot be insecure and have an authority");
    if (!options.certificate.empty()) context_.use_certificate(options.certificate, options.key);
    if (!options.authority.empty()) {
      context_.trust(options.authority);
    } else if (!options.insecure) {
      context_.trust_as_system_does();
    }
  }

  [[nodiscard]] std::unique_ptr<TlsSession> start(const std::string& host) const override {
    const std::string& name = options_.server_name.empty() ? host : options_.server_name;
    return std::make_unique<OpenSslSession>(context_.calling(name), options_.require_close_notify);
  }

 private:
  tls::ClientOptions options_;
  TlsContext context_{TlsContext::Oldest::tls_1_2};
};

class ServerSessions final : public TlsSessions {
 public:
  explicit ServerSessions(const tls::ServerOptions& options)
      : require_close_notify_(options.require_close_notify) {
    require(!options.certificate.empty() && !options.key.empty(),
            "tls::server needs a certificate and its key");
    require(options.clients.empty() || !options.authority.empty(),
            "tls::server needs the authority that signs for its `clients`");
    context_.use_certificate(options.certificate, options.key);
    if (!options.authority.empty()) context_.trust(options.authority);
    context_.admit_only(options.clients);
  }

  [[nodiscard]] std::unique_ptr<TlsSession> start(const std::string& /*host*/) const override {
    return std::make_unique<OpenSslSession>(context_.answering(), require_close_notify_);
  }

 private:
  bool require_close_notify_;
  TlsContext context_{TlsContext::Oldest::tls_1_2};
};

}  // namespace
}  // namespace penstock::detail

namespace penstock::tls {

Client client(const ClientOptions& options) {
  return Client{std::make_shared<detail::ClientSessions>(options)};
}

Server server(const ServerOptions& options) {
  return Server{std::make_shared<detail::ServerSessions>(options)};
}

}  // namespace penstock::tls
