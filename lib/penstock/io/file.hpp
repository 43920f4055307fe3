#pragma once

// Files as streams of bytes. A file is opened anew by each run, and every call on it is made on the
// blocking pool. A failure is an `IoError` that names the path. The sinks take any `ByteChunk`.

#include <penstock/core/stages/byte_channel.hpp>
#include <penstock/io/io_error.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace penstock::file {

struct ReadOptions {
  Count chunk_size = 64 * 1024;  ///< the most bytes in one chunk
  Count offset = 0;              ///< where to begin
};

struct FollowOptions {
  bool from_end = false;                            ///< pass over the whole lines that are there already
  Duration every = std::chrono::milliseconds{100};  ///< how often to look, once it has read all there is
};

struct GlobOptions {
  bool allow_none = false;  ///< whether a pattern may match nothing
};

struct WriteOptions {
  bool sync = true;  ///< wait until the disk has the data before closing
};

struct RotateOptions {
  Count max_bytes = 64 * 1024 * 1024;
  std::optional<Count> keep{};  ///< how many full files to keep; all, if not given
  bool sync = true;
};

using Path = std::filesystem::path;

}  // namespace penstock::file

namespace penstock::detail {

enum class Existing : bool { replaced, extended };

OpenReader file_reader(const file::Path& path, const file::ReadOptions& options);
OpenReader standard_input_reader();
OpenReader file_follower(const file::Path& path, const file::FollowOptions& options);
/// Each chunk is a path.
OpenReader glob_reader(std::string pattern, const file::GlobOptions& options);
OpenWriter file_writer(const file::Path& path, Existing existing, const file::WriteOptions& options);
OpenWriter standard_output_writer();
OpenWriter rotating_writer(const file::Path& path, const file::RotateOptions& options);

template <class In>
struct ToPath : Stage<In, file::Path> {
  Ack push(In&& name, auto& next) { return next.push(file::Path{name.view()}); }
};

}  // namespace penstock::detail

namespace penstock::file {

/// Reads a file, or a named pipe, in chunks. It is opened at the first demand.
///
///     file::read("/proc/sys/kernel/ostype") | framing::lines()   // Linux
///
/// Emits          the next chunk, on demand
/// Completes      at the end of the file
/// Holds          up to 8 chunks, read ahead
/// Pekko          FileIO.fromPath
inline auto read(const Path& path, const ReadOptions& options = {}, Where where = Where::current()) {
  return source::make<detail::ReadBytes<>>({"file::read", where}, detail::file_reader(path, options));
}

/// Reads the process's standard input, in chunks as they come. A cancel does not wait for input.
///
///     file::standard_input() | flow::take(0)   // nothing
///
/// Emits          the next chunk, on demand
/// Completes      at the end of the input
/// Holds          up to 8 chunks of 64 KB, read ahead
inline auto standard_input(Where where = Where::current()) {
  return source::make<detail::ReadBytes<>>({"file::standard_input", where}, detail::standard_input_reader());
}

/// Reads a text file, and then what is added to it, as `tail -F` does. The file must exist at first.
/// A line is held back until its newline is written or it has reached 1 MB. When the path names a
/// new file with something in it, the old one is read to its end first, and its last line is ended.
/// When the file is truncated, reading starts again from the top.
///
///     file::follow("/proc/sys/kernel/ostype") | framing::lines() | flow::take(1)   // Linux
///
/// Emits          chunks of whole lines
/// Completes      when the runtime shuts down
/// Holds          up to 8 chunks of at most 1 MB, read ahead
inline auto follow(const Path& path, const FollowOptions& options = {}, Where where = Where::current()) {
  return source::make<detail::ReadBytes<AtShutdown::complete>>({"file::follow", where},
                                                               detail::file_follower(path, options));
}

/// Lists the files that match a shell pattern, without directories. They come in the order of their
/// names, with numbers by value, so `2.log` is before `10.log`. It fails if there is none.
///
///     file::glob("/dev/nul?") | flow::map([](file::Path path) { return path.string(); })   // /dev/null
///
/// Emits          the next path, on demand
/// Completes      after the last
/// Holds          the names that matched
inline auto glob(std::string pattern, const GlobOptions& options = {}, Where where = Where::current()) {
  const Label label{"file::glob", where};
  return source::make<detail::ReadBytes<>>(label, detail::glob_reader(std::move(pattern), options)) |
         flow::make<detail::ToPath>(label);
}

/// Writes a file, in place of any that is there. Its `Future` gives the count of bytes, once they
/// are on the disk and the file is closed. If upstream fails, what came before is written first.
///
///     source::single(Bytes{"hello"}) | file::write("/dev/null")   // 5
///
/// Backpressures  until the file is open, and while 256 KB wait to be written
/// Cancels        when the file cannot be opened or written
/// Holds          twice 256 KB and an element
/// Pekko          FileIO.toPath
inline auto write(const Path& path, const WriteOptions& options = {}, Where where = Where::current()) {
  return sink::result_of(flow::make<detail::WriteBytes>(
      {"file::write", where}, detail::file_writer(path, detail::Existing::replaced, options)));
}

/// As `file::write`, but adds to the end of a file that is there.
///
///     source::single(Bytes{"hello"}) | file::append("/dev/null")   // 5
///
/// Backpressures  until the file is open, and while 256 KB wait to be written
/// Cancels        when the file cannot be opened or written
/// Holds          twice 256 KB and an element
inline auto append(const Path& path, const WriteOptions& options = {}, Where where = Where::current()) {
  return sink::result_of(flow::make<detail::WriteBytes>(
      {"file::append", where}, detail::file_writer(path, detail::Existing::extended, options)));
}

/// As `file::append`, but before an element would take the file over `max_bytes`, `app.log` is renamed
/// to the next of `app.000001.log`, `app.000002.log`, ... and begun anew. No element is split.
///
///     source::single(Bytes{"hello"}) | file::rotate("/dev/null", {.max_bytes = 1000})   // 5
///
/// Backpressures  until the file is open, and while 256 KB wait to be written
/// Cancels        when a file cannot be opened, written or renamed
/// Holds          twice 256 KB and an element
inline auto rotate(const Path& path, const RotateOptions& options = {}, Where where = Where::current()) {
  return sink::result_of(
      flow::make<detail::WriteBytes>({"file::rotate", where}, detail::rotating_writer(path, options)));
}

/// As `file::write`, to the process's standard output, which stays open. A closed pipe is a
/// failure, not a signal.
///
///     source::empty<Bytes>() | file::standard_output()   // 0
///
/// Backpressures  while 256 KB wait to be written
/// Cancels        when the output cannot be written
/// Holds          twice 256 KB and an element
inline auto standard_output(Where where = Where::current()) {
  return sink::result_of(
      flow::make<detail::WriteBytes>({"file::standard_output", where}, detail::standard_output_writer()));
}

}  // namespace penstock::file
