#pragma once

#include <penstock/remote/options.hpp>

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>

#include "support/scratch.hpp"

namespace penstock::remote {

/// A private authority with certificates for "server" and "client", made as docs/node-security.md says.
class Certificates {
 public:
  Certificates() {
    request("-subj /CN=authority -keyout ca.key -out ca.pem");
    issue("server", "IP:127.0.0.1");
    issue("client", "DNS:client.pen.test");
  }

  void issue(const std::string& file, const std::string& name, const std::string& by = "ca") const {
    sign(file, by, "-addext basicConstraints=CA:FALSE -addext subjectAltName=" + name);
  }
  void issue_intermediate(const std::string& file) const {
    sign(file, "ca", "-addext basicConstraints=CA:TRUE");
  }
  /// Puts the certificate of its issuer behind that in `file`.
  void add_chain(const std::string& file, const std::string& issuer) const {
    std::ofstream{folder() + file + ".pem", std::ios::app}
        << std::ifstream{folder() + issuer + ".pem"}.rdbuf();
  }

  [[nodiscard]] std::string folder() const { return scratch_ / ""; }
  [[nodiscard]] Tls tls(const std::string& file) const { return tls_in(folder(), file); }
  static Tls tls_in(const std::string& folder, const std::string& file) {
    return {
        folder + file + ".pem", folder + file + ".key", folder + "ca.pem", {"other.test", "client.pen.test"}};
  }

 private:
  void sign(const std::string& file, const std::string& by, const std::string& extensions) const {
    request("-CA " + by + ".pem -CAkey " + by + ".key -subj /CN=" + file + ' ' + extensions + " -keyout " +
            file + ".key -out " + file + ".pem");
  }

  void request(const std::string& options) const {
    const std::string command = "cd '" + folder() + "' && openssl req -x509 -newkey ed25519 -noenc -days 1 " +
                                options + " 2>/dev/null";
    if (std::system(command.c_str()) != 0) throw std::runtime_error{"failed: " + command};
  }

  Scratch scratch_;
};

}  // namespace penstock::remote
