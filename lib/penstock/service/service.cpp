#include <penstock/service/service.hpp>

#include <penstock/inspect/detail/text.hpp>
#include <penstock/service/detail/http.hpp>
#include <penstock/service/detail/page.hpp>
#include <penstock/service/detail/report.hpp>
#include <penstock/service/detail/supervisor.hpp>
#include <penstock/sink/latest.hpp>

#include <list>
#include <set>
#include <stdexcept>

namespace penstock {

struct Service::Parts {
  /// What is reported beside the streams, by name.
  struct Watched {
    std::vector<inspect::GuardProfile> guards;
    std::map<std::string, Latest<ConnectionState>> connections;
    std::map<std::string, std::function<QueueLevel()>> queues;
    std::map<std::string, std::function<void()>> checks;
  };

  Parts(Runtime& runtime, const ServiceOptions& options) : supervisor(runtime, options) {}

  /// Refuses a name that the metrics could not tell from an earlier one.
  void claim(const std::string& kind, const std::string& name) {
    if (name.empty()) throw std::invalid_argument{"a " + kind + " of a service needs a name"};
    const std::lock_guard lock{mutex};
    if (!names.emplace(kind, detail::survey::for_prometheus(name)).second)
      throw std::invalid_argument{"the service has a " + kind + " \"" + name + "\" already"};
  }

  detail::ServiceReport report() {
    std::unique_lock lock{mutex};
    const Watched now = watched;
    lock.unlock();

    detail::ServiceReport all{supervisor.stopping, supervisor.options().stuck_after, supervisor.reloads,
                              supervisor.failed_reloads, supervisor.statuses()};
    const auto attempt = [&](const std::string& subject, auto action) {
      try {
        action();
      } catch (...) {
        all.failed_checks.push_back(subject + "\" fails: " + describe(std::current_exception()));
      }
    };
    for (const auto& guard : now.guards) all.guards.push_back(guard.read());
    for (const auto& connection : now.connections) {
      attempt("the connection \"" + connection.first, [&] {
        all.connections[connection.first] = connection.second.get().value_or(ConnectionState{});
      });
    }
    for (const auto& queue : now.queues)
      attempt("the queue \"" + queue.first, [&] { all.queues[queue.first] = queue.second(); });
    for (const auto& [name, check] : now.checks) attempt("the check \"" + name, check);
    return all;
  }

  detail::HttpAnswer health() {
    std::string lines;
    for (const std::string& problem : problems_of(report())) lines += problem + '\n';
    return lines.empty() ? detail::HttpAnswer{200, "ok\n"} : detail::HttpAnswer{503, lines};
  }

  detail::HttpAnswer answer(std::string_view path) {
    if (path == "/health") return health();
    if (path == "/metrics")
      return {200, metrics_of(report()) + metrics.to_prometheus(),
              "text/plain; version=0.0.4; charset=utf-8"};
    if (path == "/") return {200, detail::page::html, "text/html; charset=utf-8"};
    if (path == "/page.css") return {200, detail::page::style, "text/css; charset=utf-8"};
    if (path == "/page.js") return {200, detail::page::script, "text/javascript; charset=utf-8"};
    if (path == "/state") return {200, state_of(report()), "application/json"};
    return {404, "there is only /, /health and /metrics\n"};
  }

  void stop_serving() {
    std::list<detail::HttpServer> ending;  // their threads take the lock, so they end after it
    const std::lock_guard lock{mutex};
    ending.swap(servers);
  }

  detail::Supervisor supervisor;
  Metrics metrics;
  std::mutex mutex;
  std::set<std::pair<std::string, std::string>> names;
  Watched watched;
  std::list<detail::HttpServer> servers;  // last, so that their threads end first
};

Service::Service(Runtime& runtime, const ServiceOptions& options)
    : runtime_(runtime), parts_(std::make_unique<Parts>(runtime, options)) {}

Service::~Service() {
  parts_->stop_serving();
  for (const auto& [name, states] : parts_->watched.connections) states.done().cancel();
}

void Service::add_start(const std::string& name, const RestartPolicy& restart,
                        detail::NamedStream::Start start) {
  parts_->claim("stream", name);
  parts_->supervisor.add(name, std::move(start), restart);
}

void Service::watch_guard(const std::string& name, inspect::GuardProfile profile) {
  parts_->claim("guard", name);
  const std::lock_guard lock{parts_->mutex};
  parts_->watched.guards.push_back(std::move(profile));
}

void Service::watch(const std::string& name, const Source<ConnectionState>& states) {
  parts_->claim("connection", name);
  auto latest = (states | sink::latest()).run(runtime_);
  const std::lock_guard lock{parts_->mutex};
  parts_->watched.connections.emplace(name, std::move(latest));
}

void Service::watch(const std::string& name, std::function<QueueLevel()> level) {
  parts_->claim("queue", name);
  const std::lock_guard lock{parts_->mutex};
  parts_->watched.queues.emplace(name, std::move(level));
}

void Service::check(const std::string& name, std::function<void()> check) {
  parts_->claim("check", name);
  const std::lock_guard lock{parts_->mutex};
  parts_->watched.checks.emplace(name, std::move(check));
}

std::uint16_t Service::serve(const HttpOptions& options) {
  const auto answer = [parts = parts_.get()](std::string_view path) { return parts->answer(path); };
  const std::lock_guard lock{parts_->mutex};
  return parts_->servers.emplace_back(options, answer).port();
}

int Service::run() {
  const int status = parts_->supervisor.run();
  parts_->stop_serving();
  return status;
}

Metrics& Service::metrics() { return parts_->metrics; }
void Service::on_reload(std::function<void()> action) { parts_->supervisor.on_reload(std::move(action)); }
void Service::on_stop(std::function<void()> action) { parts_->supervisor.on_stop(std::move(action)); }
void Service::stop() { parts_->supervisor.stop(); }
void Service::reload() { parts_->supervisor.reload(); }
void Service::restart(const std::string& name) { parts_->supervisor.restart(name); }

}  // namespace penstock
