#include <penstock/core/label.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace penstock {

namespace {

struct LastingLabel {
  detail::Label label;
  LastingLabel* next;
};
using LabelBucket = std::atomic<LastingLabel*>;

const detail::Label* find_label(const LastingLabel* entry, const detail::Label& label) {
  for (; entry != nullptr; entry = entry->next) {
    const detail::Label& known = entry->label;
    if (known.kind == label.kind && known.where.line() == label.where.line() &&
        known.where.file_name() == label.where.file_name()) {
      return &known;
    }
  }
  return nullptr;
}

[[gnu::noinline, gnu::cold]] const detail::Label& add_label(LabelBucket& bucket, const detail::Label& label) {
  for (;;) {
    LastingLabel* newest = bucket.load();
    // Once added it is found as any other is, by an acquiring load, and so before a `ThreadState` shows it.
    if (const detail::Label* known = find_label(newest, label)) return *known;
    auto entry = std::make_unique<LastingLabel>(LastingLabel{label, newest});
    if (bucket.compare_exchange_strong(newest, entry.get())) static_cast<void>(entry.release());
  }
}

}  // namespace

const detail::Label& detail::lasting(const detail::Label& label) {
  static constinit std::array<LabelBucket, 1024> buckets{};
  auto& bucket =
      buckets[(reinterpret_cast<std::uintptr_t>(label.kind) + label.where.line()) % buckets.size()];
  const detail::Label* const known = find_label(bucket.load(std::memory_order_acquire), label);
  return known != nullptr ? *known : add_label(bucket, label);
}

std::string describe(const detail::Label& label) {
  std::string text = label.kind;
  if (label.where.line() == 0) return text;
  const std::string_view path = label.where.file_name();
  return text.append(" at ").append(path.substr(path.rfind('/') + 1)).append(":") +
         std::to_string(label.where.line());
}

std::string describe(const detail::Label& label, const Attributes* attributes) {
  if (attributes == nullptr || attributes->name.empty()) return describe(label);
  const std::string kind = std::string{label.kind} + " \"" + attributes->name + '"';
  return describe(detail::Label{kind.c_str(), label.where});
}

}  // namespace penstock
