#include <penstock/remote/detail/adapters.hpp>

#include <penstock/remote/codec.hpp>

namespace penstock::remote::detail {
namespace {

/// A parsed shape takes many times the memory of its text, and a client chooses the text.
constexpr std::size_t longest_adapted_signature = 64 << 10;

/// Removes and returns all before `mark`, and removes that too. Without one it does nothing. The name that a
/// `Codec` gives may hold anything, so quotes are passed over.
std::string take_until(std::string_view& text, std::string_view mark) {
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!quoted && text.substr(at).starts_with(mark)) {
      std::string before{text.substr(0, at)};
      text.remove_prefix(at + mark.size());
      return before;
    }
    if (text[at] == '"') quoted = !quoted;
    if (text[at] == '\\') ++at;
  }
  return {};
}

/// The parts of `kind(arguments): input -> output`.
struct Signature {
  explicit Signature(std::string_view text)
      : kind(take_until(text, "(")),
        arguments(take_until(text, "): ")),
        input(take_until(text, " -> ")),
        output(text) {
    if (kind == "task") arguments.insert(0, arguments.empty() ? "i32" : "i32, ");  // its priority
    arguments = '{' + arguments + '}';
  }

  std::string kind;
  std::string arguments;
  std::string input;
  std::string output;
};

std::optional<Translation> adapter(const char* what, const std::string& from, const std::string& to) {
  if (from == to) return std::nullopt;
  std::optional<Translation> translation = Translation::between(from, to);
  if (!translation) malformed(std::string{"in the "} + what + ", " + Translation::misfit(from, to));
  return translation;
}

}  // namespace

Adapters Adapters::between(const std::string& offered, const std::string& asked) {
  if (offered == asked) return {};
  if (asked.size() > longest_adapted_signature) malformed("types that are so large must be the same");
  const Signature server{offered};
  const Signature client{asked};
  if (server.kind != client.kind) malformed("it is a " + server.kind);
  return {adapter("arguments", client.arguments, server.arguments),
          adapter("input", client.input, server.input), adapter("output", server.output, client.output)};
}

}  // namespace penstock::remote::detail
