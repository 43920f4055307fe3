#include <contract/contract.hpp>
#include <penstock/flow/coroutine.hpp>
#include <penstock/source/coroutine.hpp>

namespace penstock::contract {
namespace {

SOURCE_CONTRACT(coroutine, source::coroutine([token]() -> Generator<Item> {
                  const Item in_the_frame;
                  co_yield Item{1};
                  co_await 2ms;
                  co_yield Item{2};
                }));
FLOW_CONTRACT(coroutine, flow::coroutine([token](Upstream<Item>& in) -> Generator<Item> {
                while (auto element = co_await in.next()) {
                  co_await 1ms;
                  co_yield std::move(*element);
                }
              }));

}  // namespace
}  // namespace penstock::contract
