#include <penstock/core/blueprint/erased.hpp>

namespace penstock::detail {

void ErasedNode::dispose(ErasedNode* node) noexcept {
  constexpr int deepest = 32;
  thread_local int depth = 0;
  thread_local ErasedNode* put_off = nullptr;

  if (depth == deepest) {
    node->next_to_go = std::exchange(put_off, node);
    return;
  }
  ++depth;
  delete node;
  while (depth == 1 && put_off != nullptr) delete std::exchange(put_off, put_off->next_to_go);
  --depth;
}

}  // namespace penstock::detail
