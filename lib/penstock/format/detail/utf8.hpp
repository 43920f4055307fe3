#pragma once

#include <string_view>

namespace penstock::detail {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

/// The rest of a sentence about text that starts with FF FE or FE FF.
inline constexpr const char* has_utf16_mark =
    R"(starts with the byte-order mark of UTF-16 (put format::decode("UTF-16") before the reader))";

bool is_utf8(std::string_view text);

}  // namespace penstock::detail
