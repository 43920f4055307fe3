#include <penstock/format/detail/columns.hpp>

#include <algorithm>

namespace penstock::detail {
namespace {

std::uint64_t caseless_hash(std::string_view name) {
  std::uint64_t hash = 0;
  for (const char c : name) hash = hash * 257 + static_cast<unsigned char>(c | 0x20);
  return hash;
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return lower_case(c); };
  return std::ranges::equal(a, b, {}, lower, lower);
}

}  // namespace

Columns::Columns(std::vector<std::string> names, std::string doubt, DecimalMark mark)
    : names_(std::move(names)), doubt_(std::move(doubt)), notation_(mark) {
  keys_.reserve(names_.size());
  for (const std::string& name : names_) keys_.push_back({caseless_hash(name), keys_.size()});
  std::ranges::sort(keys_, {}, &Key::hash);
  constexpr std::size_t few = 16;
  few_and_distinct_ = keys_.size() <= few && std::ranges::adjacent_find(keys_, {}, &Key::hash) == keys_.end();
}

std::optional<std::size_t> Columns::search(std::string_view name, const format::Place& place) const {
  const std::uint64_t hash = caseless_hash(name);
  const auto first = std::ranges::lower_bound(keys_, hash, {}, &Key::hash);
  const auto only = [&](auto same) {
    std::optional<std::size_t> found;
    for (auto key = first; key != keys_.end() && key->hash == hash; ++key) {
      if (!same(names_[key->column], name)) continue;
      if (found) throw place.error("two columns are named " + quote_text(name));
      found = key->column;
    }
    return found;
  };
  const auto exact = only([](std::string_view a, std::string_view b) { return same_text(a, b); });
  return exact ? exact : only(same_but_for_case);
}

}  // namespace penstock::detail
