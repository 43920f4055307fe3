#pragma once

namespace penstock::detail {

/// Where the elements of a stage end up. A stage tells the one before it by `LeadsTo leads_to(LeadsTo
/// after)`.
enum class LeadsTo : unsigned char {
  other,
  nothing,       ///< `sink::ignore`
  file,          ///< a file sink, as they are
  encoded_file,  ///< a file sink, as CSV or compressed
};

constexpr LeadsTo before_an_encoder(LeadsTo after) {
  return after == LeadsTo::file || after == LeadsTo::encoded_file ? LeadsTo::encoded_file : LeadsTo::other;
}

}  // namespace penstock::detail
