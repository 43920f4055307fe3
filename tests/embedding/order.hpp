#pragma once

// A message type that the tests share with plain_client.cpp.

#include <caf/actor_system_config.hpp>
#include <caf/config.hpp>
#include <caf/init_global_meta_objects.hpp>
#include <caf/io/middleman.hpp>
#include <caf/type_id.hpp>

#include <string>

namespace shop {

struct Order {
  std::string item;
  int count = 0;
};

template <class Inspector>
auto inspect(Inspector& f, Order& order) {
#if CAF_MAJOR_VERSION >= 1
  return f.object(order).fields(f.field("item", order.item), f.field("count", order.count));
#else
  return f(order.item, order.count);
#endif
}

}  // namespace shop

CAF_BEGIN_TYPE_ID_BLOCK(shop, caf::first_custom_type_id)
CAF_ADD_TYPE_ID(shop, (shop::Order))
CAF_END_TYPE_ID_BLOCK(shop)

namespace shop {

/// For a system that can send an `Order` over the network.
struct Config : caf::actor_system_config {
  Config() {
#if CAF_MAJOR_VERSION >= 1
    caf::core::init_global_meta_objects();
    caf::io::middleman::init_global_meta_objects();
    caf::init_global_meta_objects<caf::id_block::shop>();
#else
    add_message_types<caf::id_block::shop>();
#endif
    load<caf::io::middleman>();
  }
};

}  // namespace shop
