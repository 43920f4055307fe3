#pragma once

// Bridges between streams of bytes and the standard library's iostreams.

#include <penstock/core/bytes.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/io/io_error.hpp>

#include <cstdint>
#include <functional>
#include <istream>
#include <memory>
#include <ostream>
#include <sstream>

namespace penstock::source {

/// Reads the `std::istream` that `open` makes for each run. Both happen on the blocking pool, and a
/// cancel waits for a read in progress. A stream that is bad, or did not open, is an `IoError`.
///
///     source::from_istream([] { return std::make_unique<std::istringstream>("hello"); })   // hello
///
/// Emits          what the stream has ready, up to 64 KB at a time
/// Completes      at the end of the stream
/// Holds          up to 8 chunks, read ahead
/// Pekko          StreamConverters.fromInputStream
Source<Bytes> from_istream(std::function<std::shared_ptr<std::istream>()> open,
                           Where where = Where::current());

/// Emits what is written to its materialized value, a `std::ostream` for one thread that is not a
/// stage's. A write waits for demand, and throws once the run has ended. Destroying the `ostream`
/// completes the source, or fails it if that is done by an exception.
///
///     [&] {
///       auto [out, chunk] = (source::as_ostream() | sink::first()).run(rt);
///       *out << "pi=" << 3 << std::flush;
///       return chunk.get();
///     }()   // pi=3
///
/// Emits          a chunk for each flush, or for each 64 KB
/// Completes      when the `ostream` is destroyed
/// Holds          3 chunks
/// Pekko          StreamConverters.asOutputStream
Source<Bytes, std::shared_ptr<std::ostream>> as_ostream(Where where = Where::current());

}  // namespace penstock::source

namespace penstock::sink {

/// Writes to the `std::ostream` that `open` makes for each run, on the blocking pool. Its `Future`
/// gives the count of bytes, once the stream is flushed and let go. A failed write is an `IoError`.
///
///     source::single(Bytes{"hello"}) |
///         sink::to_ostream([] { return std::make_unique<std::ostringstream>(); })   // 5
///
/// Backpressures  while 256 KB wait to be written
/// Cancels        when the stream fails
/// Holds          twice 256 KB and an element
/// Pekko          StreamConverters.fromOutputStream
Sink<Bytes, Future<std::uint64_t>> to_ostream(std::function<std::shared_ptr<std::ostream>()> open,
                                              Where where = Where::current());

/// Gives a `std::istream` of its input, for one thread that is not a stage's. A read waits for
/// bytes, and throws upstream's failure, which so never passes for the end.
///
///     [&] {
///       int number = 0;
///       *(source::single(Bytes{"42"}) | sink::as_istream()).run(rt) >> number;
///       return number;
///     }()   // 42
///
/// Backpressures  while 2 chunks are unread
/// Cancels        when the `istream` is destroyed
/// Holds          3 chunks
/// Pekko          StreamConverters.asInputStream
Sink<Bytes, std::shared_ptr<std::istream>> as_istream(Where where = Where::current());

}  // namespace penstock::sink
