#pragma once

#include <penstock/core/codec/translation.hpp>

#include <optional>
#include <string>

namespace penstock::remote::detail {

using penstock::detail::Translation;

/// What a server translates for a client whose types are another version of its own. The client, and a
/// direct link, see only the client's shapes. There is no translation where the shapes are the same.
struct Adapters {
  /// Throws `Malformed`, with the reason, if the signatures do not fit.
  static Adapters between(const std::string& offered, const std::string& asked);

  std::optional<Translation> arguments;
  std::optional<Translation> input;
  std::optional<Translation> output;
};

}  // namespace penstock::remote::detail
