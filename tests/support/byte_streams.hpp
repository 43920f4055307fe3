#pragma once

#include <penstock/core/bytes.hpp>
#include <support/stream_test.hpp>

#include <random>
#include <string>
#include <vector>

namespace penstock {

using Texts = std::vector<std::string>;
using ByteFlow = Flow<Bytes, Bytes>;

inline Source<Bytes> chunks(const Texts& texts) {
  return source::from(std::vector<Bytes>(texts.begin(), texts.end()));
}

/// `text` in chunks of `size`.
inline Source<Bytes> cut(const std::string& text, std::size_t size) {
  Texts parts;
  for (std::size_t at = 0; at < text.size(); at += size) parts.push_back(text.substr(at, size));
  return chunks(parts);
}

/// The elements, and then `fails: MESSAGE` if the stream failed.
inline Texts outcome(Engine& engine, const Source<Bytes>& source) {
  Texts all;
  const auto keep = sink::for_each([&](const Bytes& bytes) { all.emplace_back(bytes.view()); });
  if (const auto error = (source | keep).run(engine).error()) all.push_back("fails: " + describe(error));
  return all;
}

inline std::string joined(const Texts& texts) {
  std::string all;
  for (const std::string& text : texts) all += text;
  return all;
}

/// Bytes that do not compress, the same on every run.
inline std::string noise(std::size_t size) {
  std::minstd_rand random{7};
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

}  // namespace penstock
