#include <penstock/io/detail/file_claim.hpp>

#include <algorithm>
#include <random>
#include <sstream>

namespace penstock::detail {

FileClaim::FileClaim(const OpenFile& file, std::uint64_t owner) : note_(file, "appended"), owner_(owner) {
  if (owner_ == 0) {
    std::random_device random;
    owner_ = std::uniform_int_distribution<std::uint64_t>{1}(random);
  }
  std::istringstream{note_.read()} >> holder_ >> begin_ >> end_;
}

std::optional<bool> FileClaim::covers(std::uint64_t begin, std::uint64_t end) const {
  if (holder_ == 0) return std::nullopt;
  return holder_ == owner_ && begin_ <= begin && end <= end_;
}

void FileClaim::extend(std::uint64_t begin, std::uint64_t end) {
  if (holder_ != owner_ || begin != end_) begin_ = begin;
  end_ = end;
  write();
}

void FileClaim::cut_to(std::uint64_t end) {
  begin_ = holder_ == owner_ && end <= end_ ? std::min(begin_, end) : end;
  end_ = end;
  write();
}

void FileClaim::write() {
  holder_ = owner_;
  note_.write(std::to_string(holder_) + ' ' + std::to_string(begin_) + ' ' + std::to_string(end_));
}

}  // namespace penstock::detail
