#include "harness.hpp"

#include <penstock/sink/for_each.hpp>
#include <penstock/source/from.hpp>
#include <penstock/testkit/virtual_runtime.hpp>

#include <cstdio>
#include <cstdlib>
#include <random>

namespace penstock::fuzz {

Texts Input::chunks() const {
  std::minstd_rand random{cuts + 1};
  const std::size_t longest = (std::size_t{1} << cuts % 8) + text.size() / 64;
  Texts parts;
  for (std::size_t at = 0; at < text.size(); at += parts.back().size()) {
    parts.push_back(text.substr(at, random() % (longest + 1)));
  }
  return parts;
}

void check(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "It is not true that %s.\n", claim);
  std::abort();
}

Outcome run(const Texts& chunks, const ByteFlow& flow) {
  static testkit::VirtualRuntime runtime;
  std::vector<Bytes> exact;  // with nothing after them, so that AddressSanitizer sees a read past the end
  exact.reserve(chunks.size());
  for (const std::string& chunk : chunks) exact.push_back(Bytes::copy_of(chunk));
  Outcome outcome;
  const auto keep = sink::for_each([&](const Bytes& bytes) { outcome.elements.emplace_back(bytes.view()); });
  outcome.error = (source::from(std::move(exact)) | flow | keep).run(runtime).error();
  runtime.settle();
  return outcome;
}

Texts split(std::string_view text, std::string_view mark) {
  Texts parts;
  for (std::size_t at = 0; (at = text.find(mark)) != text.npos; text.remove_prefix(at + mark.size())) {
    parts.emplace_back(text.substr(0, at));
  }
  parts.emplace_back(text);
  return parts;
}

std::string join(const Texts& texts, std::string_view mark) {
  std::string all;
  for (const std::string& text : texts) all.append(&text == texts.data() ? "" : mark).append(text);
  return all;
}

}  // namespace penstock::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size >= 3) penstock::fuzz::test({data[0], data[1], data[2], std::string(data + 3, data + size)});
  return 0;
}
