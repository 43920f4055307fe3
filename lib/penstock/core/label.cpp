#include <penstock/core/label.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace penstock {

const Label& detail::lasting(const Label& label) {
  struct Entry {
    Label label;
    Entry* next;
  };
  static constinit std::array<std::atomic<Entry*>, 1024> buckets{};

  auto& bucket =
      buckets[(reinterpret_cast<std::uintptr_t>(label.kind) * 31 + label.where.line()) % buckets.size()];
  Entry* newest = bucket.load(std::memory_order_acquire);
  for (;;) {
    for (const Entry* entry = newest; entry != nullptr; entry = entry->next) {
      const Label& known = entry->label;
      if (known.kind == label.kind && known.where.line() == label.where.line() &&
          known.where.file_name() == label.where.file_name()) {
        return known;
      }
    }
    auto entry = std::make_unique<Entry>(Entry{label, newest});
    // Once added it is found as any other is, by an acquiring load, and so before a `Seat` shows it.
    if (bucket.compare_exchange_strong(newest, entry.get())) static_cast<void>(entry.release());
    newest = bucket.load();
  }
}

std::string describe(const Label& label) {
  std::string text = label.kind;
  if (label.where.line() == 0) return text;
  const std::string_view path = label.where.file_name();
  return text.append(" at ").append(path.substr(path.rfind('/') + 1)).append(":") +
         std::to_string(label.where.line());
}

std::string describe(const Label& label, const Attributes* attributes) {
  if (attributes == nullptr || attributes->name.empty()) return describe(label);
  const std::string kind = std::string{label.kind} + " \"" + attributes->name + '"';
  return describe(Label{kind.c_str(), label.where});
}

}  // namespace penstock
