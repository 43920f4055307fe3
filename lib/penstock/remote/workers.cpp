#include <penstock/remote/workers.hpp>

#include <penstock/remote/detail/address.hpp>

#include <atomic>
#include <mutex>

namespace penstock::remote {

struct Workers::Roll {
  struct Entry {
    std::string address;
    std::size_t serial;
  };

  std::mutex mutex;
  std::vector<Entry> entries;
  std::atomic<std::size_t> additions = 0;
  std::vector<std::weak_ptr<const Waker>> watchers;
};

Workers::Workers(const std::vector<std::string>& addresses) : roll_(std::make_shared<Roll>()) {
  for (const std::string& address : addresses) add(address);
}

void Workers::add(const std::string& address) const {
  const std::string text = detail::Address::parse(address).text();
  std::unique_lock lock{roll_->mutex};
  std::erase_if(roll_->entries, [&](const Roll::Entry& entry) { return entry.address == text; });
  roll_->entries.push_back({text, ++roll_->additions});
  const auto watchers = roll_->watchers;
  lock.unlock();
  for (const auto& watcher : watchers) {
    if (const auto waker = watcher.lock()) waker->wake();
  }
}

std::vector<std::string> Workers::addresses() const {
  std::size_t none_seen = 0;
  return news(none_seen);
}

void Workers::watch(const std::shared_ptr<const Waker>& waker) const {
  const std::lock_guard lock{roll_->mutex};
  std::erase_if(roll_->watchers, [](const auto& watcher) { return watcher.expired(); });
  roll_->watchers.push_back(waker);
}

std::vector<std::string> Workers::news(std::size_t& seen) const {
  std::vector<std::string> added;
  if (roll_->additions == seen) return added;
  const std::lock_guard lock{roll_->mutex};
  for (const Roll::Entry& entry : roll_->entries) {
    if (entry.serial > seen) added.push_back(entry.address);
  }
  seen = roll_->additions;
  return added;
}

}  // namespace penstock::remote
