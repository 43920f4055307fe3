#pragma once

// What the I/O modules of CAF 0.17 and CAF 1.x spell differently. Only `penstock::remote` links that.

#include <penstock/runtime/detail/caf_compat.hpp>

#include <caf/io/middleman.hpp>
#include <caf/io/network/multiplexer.hpp>

#include <concepts>
#include <span>
#include <vector>

#ifndef PENSTOCK_CAF_1
#include <caf/scheduler/abstract_coordinator.hpp>
#endif

namespace penstock::detail::caf_compat {

#ifdef PENSTOCK_CAF_1

static_assert(caf::type_id_v<std::string> == 12, "this CAF announces a string as the gate does not expect");

// This may move CAF's table of types, so it is done before a runtime has threads that read that.
inline const bool io_types_announced = (caf::io::middleman::init_global_meta_objects(), true);

/// What a scribe reads to and writes from.
using Buffer = caf::byte_buffer;
inline Buffer& as_buffer(const std::vector<char>& bytes, Buffer& spare) {
  const auto view = std::as_bytes(std::span{bytes});
  spare.assign(view.begin(), view.end());
  return spare;
}

/// The base of an event loop, which is given each job by `exec_later`.
class Loop : public caf::io::network::multiplexer {
 public:
  explicit Loop(caf::actor_system* system) : multiplexer(*system) {}
  void schedule(caf::resumable* job) final { exec_later(job); }
  void delay(caf::resumable* job) final { exec_later(job); }
  virtual void exec_later(caf::resumable* job) = 0;

 protected:
  void pass_to_workers(caf::resumable* job) { system().scheduler().schedule(job); }
};

template <std::derived_from<Loop> OwnLoop>
void load_middleman(caf::actor_system_config& config) {
  struct Module final : caf::io::middleman {
    explicit Module(caf::actor_system& owner) : middleman(owner), loop(&owner) {}
    static caf::actor_system_module* make(caf::actor_system& owner) { return new Module{owner}; }
    caf::io::network::multiplexer& backend() override { return loop; }
    OwnLoop loop;
  };
  // A global node may be made before the variable above.
  if (!io_types_announced) caf::io::middleman::init_global_meta_objects();
  config.load<Module>();
}

#else

using Buffer = std::vector<char>;
inline Buffer& as_buffer(std::vector<char>& bytes, Buffer& /*spare*/) { return bytes; }

class Loop : public caf::io::network::multiplexer {
 public:
  using multiplexer::multiplexer;

 protected:
  void pass_to_workers(caf::resumable* job) { system().scheduler().enqueue(job); }
};

template <std::derived_from<Loop> OwnLoop>
void load_middleman(caf::actor_system_config& config) {
  config.load<caf::io::middleman, OwnLoop>();
}

#endif

}  // namespace penstock::detail::caf_compat
