#pragma once

#include <penstock/remote/detail/catalogue.hpp>
#include <penstock/remote/detail/local_links.hpp>
#include <penstock/remote/detail/session.hpp>
#include <penstock/remote/detail/tickets.hpp>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace penstock::remote::detail {

/// The inside of a node: it starts what clients ask for, and has a session with each node that it calls.
class SessionManager final : Session::Host {
 public:
  SessionManager(Engine& engine, NodeOptions options, const Catalogue& catalogue);
  SessionManager(const SessionManager&) = delete;
  SessionManager& operator=(const SessionManager&) = delete;
  ~SessionManager();

  // Any thread may call these.
  [[nodiscard]] const NodeOptions& options() const override { return options_; }
  [[nodiscard]] Address address() const { return sockets_->address(); }
  [[nodiscard]] const std::shared_ptr<Outbox>& outbox() const { return outbox_; }
  void reload(const Tls& tls);

 private:
  std::shared_ptr<Stream> serve(Open request, const std::string& client) override;
  void forget(const std::string& address) override { called_.erase(address); }
  std::shared_ptr<Stream> launch(Open request, const std::string& client);
  void place_call(const std::shared_ptr<Stream>& stream);
  std::shared_ptr<Session> session_with(const std::string& address);
  void empty_outbox();

  Engine& engine_;
  const Catalogue& catalogue_;
  const NodeOptions options_;
  std::map<std::string, std::shared_ptr<Session>> called_;
  std::shared_ptr<Tickets> tickets_ = std::make_shared<Tickets>();
  LocalLinks local_links_;
  std::vector<std::shared_ptr<Stream>> announced_;  // only for `empty_outbox`, which keeps its room
  Trust trust_;
  std::unique_ptr<Sockets> sockets_;
  std::shared_ptr<Outbox> outbox_;
  Middleman middleman_;  // last, so that its thread sees the rest whole
};

}  // namespace penstock::remote::detail
