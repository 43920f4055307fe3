#include <contract/contract.hpp>
#include <penstock/flow/coroutine.hpp>
#include <penstock/source/coroutine.hpp>

namespace penstock::contract {
namespace {

SOURCE_CONTRACT(coroutine, source::coroutine([token, count = few(2)]() -> Generator<Item> {
                  const Item in_the_frame;
                  for (int i = 0; i < count; ++i) {
                    co_yield Item{i};
                    co_await 2ms;
                  }
                }));
FLOW_CONTRACT(coroutine, flow::coroutine([token](Upstream<Item>& in) -> Generator<Item> {
                while (auto element = co_await in.next()) {
                  co_await 1ms;
                  co_yield std::move(*element);
                }
              }));

}  // namespace
}  // namespace penstock::contract
