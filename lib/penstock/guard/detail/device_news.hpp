#pragma once

#include <penstock/guard/connection.hpp>
#include <penstock/guard/detail/bulletin.hpp>
#include <penstock/guard/detail/handle.hpp>
#include <penstock/guard/detail/reconnections.hpp>

#include <string>

namespace penstock::detail {

/// What a guard of a device tells streams without their queueing a task.
struct DeviceNews {
  Bulletin<ConnectionState> states{ConnectionState{}};
  Bulletin<std::string> lines;
  Reconnections reconnections;
};

/// A source of one of the bulletins in `guard->news()`. It keeps the guard, as any other of its sources does.
template <class T>
Source<T> listen_to(const std::shared_ptr<GuardHandle>& guard, Bulletin<T>& bulletin, const Label& label,
                    std::size_t capacity, Overflow overflow) {
  return source::make<typename Bulletin<T>::Reader>(label, std::shared_ptr<Bulletin<T>>{guard, &bulletin},
                                                    label.kind, capacity, overflow);
}

}  // namespace penstock::detail
