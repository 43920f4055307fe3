#pragma once

// A read may finish just as its stage ends, and its bytes cannot be put back in the stream. They are kept
// here, for as long as the stream lives, for the next stage that reads it.

#include <penstock/core/bytes.hpp>
#include <penstock/core/future.hpp>

#include <memory>
#include <optional>

namespace penstock::detail {

/// `bytes` is ready when the read is over, and is empty if that got nothing.
void keep_last_read(const std::shared_ptr<const void>& stream, const Future<Bytes>& bytes);
std::optional<Future<Bytes>> take_last_read(const void* stream);

}  // namespace penstock::detail
