#pragma once

// The library's codec, under the names that it has in `remote`. `remote::Codec` comes with it.

#include <penstock/core/codec/codec.hpp>

namespace penstock::remote {

using penstock::Portable;

namespace detail {

using penstock::detail::encode;
using penstock::detail::malformed;
using penstock::detail::put;
using penstock::detail::put_bytes;
using penstock::detail::put_size;
using penstock::detail::put_text;
using penstock::detail::read;
using penstock::detail::Reader;
using penstock::detail::shape;
using penstock::detail::write;

}  // namespace detail
}  // namespace penstock::remote
