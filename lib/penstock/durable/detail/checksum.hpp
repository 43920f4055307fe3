#pragma once

#include <cstdint>
#include <string_view>

namespace penstock::detail {

/// CRC-32C. To go on from earlier bytes, give their checksum as `before`.
std::uint32_t checksum(std::string_view bytes, std::uint32_t before = 0);
/// The same without the processor's instruction for it.
std::uint32_t checksum_by_table(std::string_view bytes, std::uint32_t before = 0);

}  // namespace penstock::detail
