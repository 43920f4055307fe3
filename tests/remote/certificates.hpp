#pragma once

#include <penstock/remote/options.hpp>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "support/scratch.hpp"

namespace penstock::remote {

/// A private authority with certificates for "server" and "client", made as docs/deployment.md says.
class Certificates {
 public:
  Certificates() {
    request("-subj /CN=authority -keyout ca.key -out ca.pem");
    issue("server", "IP:127.0.0.1");
    issue("client", "DNS:client.pen.test");
  }

  void issue(const std::string& file, const std::string& name) const {
    request("-CA ca.pem -CAkey ca.key -subj /CN=" + file +
            " -addext basicConstraints=CA:FALSE -addext subjectAltName=" + name + " -keyout " + file +
            ".key -out " + file + ".pem");
  }

  [[nodiscard]] std::string folder() const { return scratch_ / ""; }
  [[nodiscard]] Tls tls(const std::string& file) const { return tls_in(folder(), file); }
  static Tls tls_in(const std::string& folder, const std::string& file) {
    return {
        folder + file + ".pem", folder + file + ".key", folder + "ca.pem", {"other.test", "client.pen.test"}};
  }

 private:
  void request(const std::string& options) const {
    const std::string command = "cd '" + folder() + "' && openssl req -x509 -newkey ed25519 -noenc -days 1 " +
                                options + " 2>/dev/null";
    if (std::system(command.c_str()) != 0) throw std::runtime_error{"failed: " + command};
  }

  Scratch scratch_;
};

}  // namespace penstock::remote
