#include <penstock/io/detail/directory_watch.hpp>

#include <penstock/io/descriptor.hpp>
#include <penstock/io/io_error.hpp>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

namespace penstock::detail {
namespace {

// IN_MODIFY is left out, as it would wake the thread for every line of every file in the directory.
constexpr std::uint32_t name_changes =
    IN_CREATE | IN_MOVE | IN_DELETE | IN_CLOSE_WRITE | IN_ATTRIB | IN_EXCL_UNLINK;

constexpr std::size_t most_folders = 32;
constexpr std::size_t most_entries_listed = 2000;  // as the caller of `run` waits for this

std::vector<std::string> folders_in(const std::string& directory) {
  std::vector<std::string> folders;
  std::error_code failed;
  std::filesystem::directory_iterator at{directory, failed};
  for (std::size_t listed = 0; !failed && at != end(at) && listed < most_entries_listed; ++listed) {
    if (folders.size() < most_folders && at->is_directory(failed)) folders.push_back(at->path().filename());
    at.increment(failed);
  }
  return folders;
}

DirectoryEvent::Kind kind_of_event(std::uint32_t mask) {
  if ((mask & IN_CREATE) != 0) return DirectoryEvent::created;
  if ((mask & IN_MOVED_FROM) != 0) return DirectoryEvent::moved_from;
  if ((mask & IN_MOVED_TO) != 0) return DirectoryEvent::moved_to;
  if ((mask & IN_DELETE) != 0) return DirectoryEvent::deleted;
  if ((mask & IN_CLOSE_WRITE) != 0) return DirectoryEvent::closed;
  if ((mask & IN_Q_OVERFLOW) != 0) return DirectoryEvent::overflowed;
  return DirectoryEvent::changed;
}

}  // namespace

struct DirectoryWatch::Client {
  // Under the inotify's mutex.
  std::string directory;
  std::map<int, std::string> prefixes;  // of the names, for each watch of a directory
  int file = -1;
  std::vector<DirectoryEvent> events;
  Duration every{};
  TimePoint due = TimePoint::max();

  std::mutex calling;
  Callback callback;
};

class DirectoryWatch::Inotify {
 public:
  Inotify() {
    if (!alarm_) throw IoError{"cannot watch for rotated files", errno};
    thread_ = std::thread{[this] { run(); }};
  }
  ~Inotify() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    ring();
    thread_.join();
  }

  static std::shared_ptr<Inotify> shared() {
    static constinit std::mutex finding;
    static auto* const current = new std::weak_ptr<Inotify>;  // never destroyed: a runtime may be a global
    const std::lock_guard lock{finding};
    std::shared_ptr<Inotify> inotify = current->lock();
    if (!inotify) *current = inotify = std::make_shared<Inotify>();
    return inotify;
  }

  void add(std::shared_ptr<Client> client) {
    const std::lock_guard lock{mutex_};
    clients_.push_back(std::move(client));
  }

  void start(Client& client, Duration every) {
    const std::lock_guard lock{mutex_};
    client.every = every;
    client.due = TimePoint::min();
    ring();
  }

  void remove(const std::shared_ptr<Client>& client) {
    const std::lock_guard lock{mutex_};
    std::erase(clients_, client);
    for (const auto& [watch, prefix] : client->prefixes) drop_unless_used(watch);
    drop_unless_used(client->file);
  }

  std::error_code watch(Client& client, const std::string& directory,
                        const std::vector<std::string>& folders) {
    const std::lock_guard lock{mutex_};
    if (!inotify_) return {no_inotify_, std::generic_category()};
    const std::map<int, std::string> former = std::exchange(client.prefixes, {});
    client.directory = directory + '/';
    const int refusal = add_directory(client, "") ? 0 : errno;
    for (const std::string& folder : folders) add_directory(client, folder + '/');
    for (const auto& [watch, prefix] : former) drop_unless_used(watch);
    return {refusal, std::generic_category()};
  }

  void watch_for_write(Client& client, const std::string& path) {
    const std::lock_guard lock{mutex_};
    const int watch = ::inotify_add_watch(inotify_.get(), path.c_str(), IN_MODIFY | IN_ONESHOT);
    drop_unless_used(std::exchange(client.file, watch));
  }

  std::vector<DirectoryEvent> take(Client& client) {
    const std::lock_guard lock{mutex_};
    if (deal_out_events() && clients_.size() > 1) ring();  // for the others
    return std::exchange(client.events, {});
  }

 private:
  struct Call {
    std::shared_ptr<Client> client;
    bool due;
  };

  void run() {
    for (std::vector<Call> calls;; calls.clear()) {
      TimePoint next = TimePoint::max();
      {
        const std::lock_guard lock{mutex_};
        if (stopping_) return;
        deal_out_events();
        next = plan(calls);
      }
      for (const auto& [client, due] : calls) {
        const std::lock_guard lock{client->calling};
        if (client->callback) client->callback(due);
      }
      sleep_until(next);
    }
  }

  // Times are multiples of `every`, so that many clients cost one wake. Returns the earliest.
  TimePoint plan(std::vector<Call>& calls) {
    const TimePoint now = std::chrono::steady_clock::now();
    TimePoint next = TimePoint::max();
    for (const auto& client : clients_) {
      const bool due = client->due <= now;
      if (due) client->due = later(now - now.time_since_epoch() % client->every, client->every);
      if (due || !client->events.empty()) calls.push_back({client, due});
      next = std::min(next, client->due);
    }
    return next;
  }

  void sleep_until(TimePoint time) const {
    using std::chrono::milliseconds;
    const Duration left = std::min<Duration>(time - std::chrono::steady_clock::now(), std::chrono::hours{1});
    const milliseconds wait = std::chrono::ceil<milliseconds>(std::max(left, Duration::zero()));
    std::array<pollfd, 2> watched{{{alarm_.get(), POLLIN, 0}, {inotify_.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), static_cast<int>(wait.count()));
    eventfd_t rings = 0;
    if (watched[0].revents != 0) ::eventfd_read(alarm_.get(), &rings);
  }

  void ring() const { ::eventfd_write(alarm_.get(), 1); }

  /// Returns whether there were any.
  bool deal_out_events() {
    bool any = false;
    for (ssize_t length = 0; (length = ::read(inotify_.get(), buffer_.data(), buffer_.size())) > 0;) {
      any = true;
      inotify_event event{};
      for (const char* at = buffer_.data(); at < buffer_.data() + length; at += sizeof event + event.len) {
        std::memcpy(&event, at, sizeof event);
        deal_out(event, event.len > 0 ? at + sizeof event : "");
      }
    }
    return any;
  }

  void deal_out(const inotify_event& event, const std::string& name) {
    const DirectoryEvent::Kind kind = kind_of_event(event.mask);
    for (const auto& client : clients_) {
      const auto watched = client->prefixes.find(event.wd);
      if (watched == client->prefixes.end()) {
        if (event.wd == client->file || kind == DirectoryEvent::overflowed) client->events.push_back({kind});
      } else if ((event.mask & IN_IGNORED) != 0) {
        client->prefixes.erase(watched);
      } else if ((event.mask & IN_ISDIR) == 0) {
        client->events.push_back({kind, event.cookie, watched->second + name});
      } else if (kind == DirectoryEvent::created && watched->second.empty()) {
        if (client->prefixes.size() <= most_folders) add_directory(*client, name + '/');
      }
    }
  }

  bool add_directory(Client& client, const std::string& prefix) {
    const int watch = ::inotify_add_watch(inotify_.get(), (client.directory + prefix).c_str(), name_changes);
    if (watch >= 0) client.prefixes.emplace(watch, prefix);
    return watch >= 0;
  }

  void drop_unless_used(int watch) {
    const auto uses = [&](const auto& client) {
      return client->prefixes.contains(watch) || client->file == watch;
    };
    if (watch >= 0 && std::ranges::none_of(clients_, uses)) ::inotify_rm_watch(inotify_.get(), watch);
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<Client>> clients_;
  std::array<char, 16 * 1024> buffer_{};
  bool stopping_ = false;
  Descriptor inotify_{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  int no_inotify_ = errno;
  Descriptor alarm_{::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
  std::thread thread_;
};

DirectoryWatch::DirectoryWatch() : inotify_(Inotify::shared()), client_(std::make_shared<Client>()) {
  inotify_->add(client_);
}

DirectoryWatch::~DirectoryWatch() {
  {
    const std::lock_guard lock{client_->calling};
    client_->callback = nullptr;
  }
  inotify_->remove(client_);
}

void DirectoryWatch::start(Duration every, Callback callback) {
  {
    const std::lock_guard lock{client_->calling};
    client_->callback = std::move(callback);
  }
  inotify_->start(*client_, every);
}

std::error_code DirectoryWatch::watch(const std::string& directory) {
  return inotify_->watch(*client_, directory, folders_in(directory));
}

void DirectoryWatch::watch_for_write(const std::string& path) { inotify_->watch_for_write(*client_, path); }

std::vector<DirectoryEvent> DirectoryWatch::take() { return inotify_->take(*client_); }

}  // namespace penstock::detail
