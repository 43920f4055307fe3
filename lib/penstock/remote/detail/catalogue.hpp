#pragma once

#include <penstock/remote/detail/offers.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace penstock::remote::detail {

/// What a node offers. Any thread may use it. Each refusal is a `std::invalid_argument`.
class Catalogue {
 public:
  struct Match {
    std::shared_ptr<const Offered> offered;
    Adapters adapters;
  };

  void add(const std::string& name, Offered offered);
  /// What has the request's name, if its signature fits.
  [[nodiscard]] Match find(const Open& request) const;
  [[nodiscard]] std::map<std::string, std::string> signatures() const;

 private:
  [[nodiscard]] std::shared_ptr<const Offered> named(const std::string& name) const;

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Offered>> offers_;
};

}  // namespace penstock::remote::detail
