#pragma once

#include <penstock/remote/detail/frames.hpp>

#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace penstock::remote::detail {

/// What is to be written to a socket: the `Buffer` that BASP writes to, and the long frames within that.
template <class Buffer>
class WriteBuffer {
 public:
  /// What BASP has written since this or `add` was last called.
  std::string_view take_news() { return view().substr(std::exchange(known_, bytes.size())); }

  void add(std::string_view header, const Parcel& frame) {
    append(header);
    append(frame.start);
    inserts_.emplace_back(bytes.size(), frame.middle);
    append(frame.end);
    known_ = bytes.size();
  }

  /// All of it, in order. They are valid until it is changed.
  std::span<const std::string_view> pieces() {
    pieces_.clear();
    std::size_t from = 0;
    for (const auto& [at, shared] : inserts_) {
      pieces_.push_back(view().substr(from, at - from));
      pieces_.push_back(shared);
      from = at;
    }
    pieces_.push_back(view().substr(from));
    return pieces_;
  }

  void clear() {
    bytes.clear();
    known_ = 0;
    inserts_.clear();
  }

  Buffer bytes;

 private:
  [[nodiscard]] std::string_view view() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  void append(std::string_view text) {
    const auto* const first = reinterpret_cast<const typename Buffer::value_type*>(text.data());
    bytes.insert(bytes.end(), first, first + text.size());
  }

  std::size_t known_ = 0;
  std::vector<std::pair<std::size_t, Bytes>> inserts_;  // each with its offset in `bytes`
  std::vector<std::string_view> pieces_;
};

}  // namespace penstock::remote::detail
