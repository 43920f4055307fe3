#pragma once

#include <penstock/io/file.hpp>
#include <support/byte_streams.hpp>
#include <support/durability.hpp>
#include <support/scratch.hpp>

#include <map>

namespace penstock::saved_files {

using FileSink = Sink<Bytes, Future<std::uint64_t>>;
using Contents = std::map<std::string, std::string>;

/// Passes an element every second, so that saves find the stages before it in the middle of their work.
struct Pace : Stage<Bytes, Bytes> {
  std::optional<Bytes> held;
  TimePoint due;

  [[nodiscard]] bool holding() const { return held.has_value(); }
  Ack push(Bytes&& bytes, auto& next) {
    held = std::move(bytes);
    due = next.context().now() + 1s;
    return ready(next);
  }
  Ack ready(auto& next) {
    if (!held) return next.ready();
    if (!next.wants() || !next.context().reached(due)) return Ack::pause;
    return next.push(*std::exchange(held, std::nullopt));
  }
  void persist(Archive& archive) { archive.elements(held); }
};
inline ByteFlow paced() { return flow::stage(Pace{}); }

inline ByteFlow as_lines() {
  return flow::map([](const Bytes& text) { return Bytes{std::string{text.view()} + '\n'}; });
}

/// Lines of numbers, which compress to about half.
inline std::string numbers(std::size_t count) {
  std::minstd_rand random{3};
  std::string text;
  for (std::size_t i = 0; i < count; ++i) text += std::to_string(random() % 100'000) + '\n';
  return text;
}

/// The files in a scratch directory whose names begin with `out`.
inline Contents outputs(const Scratch& scratch) {
  Contents all;
  for (const auto& entry : std::filesystem::directory_iterator{scratch / ""}) {
    const std::string name = entry.path().filename();
    if (name.starts_with("out")) all[name] = scratch.read(name);
  }
  return all;
}

inline void remove_outputs(const Scratch& scratch) {
  for (const auto& [name, text] : outputs(scratch)) std::filesystem::remove(scratch / name);
}

}  // namespace penstock::saved_files
