#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/protocol/chain.hpp>
#include <penstock/core/support/inline.hpp>
#include <penstock/core/support/recycler.hpp>

#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

namespace penstock::detail {

class LinkBase;
struct IslandState;

/// Adds the stages from `link` on to the last chain of `island`.
template <class L>
void list_links([[maybe_unused]] const L& link, [[maybe_unused]] IslandState& island) {
  if constexpr (requires { link.list_in(island); }) link.list_in(island);
}

/// The first of `links` that has a stage, or null.
template <class L>
LinkBase* first_link_of([[maybe_unused]] L& links) {
  if constexpr (requires { links.first_link(); }) {
    return links.first_link();
  } else {
    return nullptr;
  }
}

/// Links that are yet to be built, so that they can be built where they are to stay.
template <class L>
concept Unbuilt = L::unbuilt;

template <class L>
auto links_of(L& next) {
  if constexpr (Unbuilt<L>) {
    return next.build();
  } else {
    return std::move(next);
  }
}

/// The calls of a link that do not depend on its element type.
class AnyLink {
 public:
  virtual ~AnyLink() = default;
  virtual void start(Chain& chain) noexcept = 0;
  virtual Ack ready() noexcept = 0;
  virtual void close(const std::exception_ptr& error) noexcept = 0;
  virtual void list_in(IslandState& island) const = 0;
  virtual LinkBase* first_link() = 0;
};

/// A small plain element crosses a seam in registers.
template <class T>
using Passed = std::conditional_t<std::is_trivially_copyable_v<T> && sizeof(T) <= 2 * sizeof(void*), T, T&&>;

template <class T>
class AnyLinkOf : public AnyLink {
 public:
  virtual Ack push(Passed<T> element) noexcept = 0;
};
template <>
class AnyLinkOf<void> : public AnyLink {};

template <class T, class L>
class BoxedCalls : public AnyLinkOf<T> {
 public:
  explicit BoxedCalls(auto& next) : link_(links_of(next)) {}
  void start(Chain& chain) noexcept final { link_.start(chain); }
  Ack ready() noexcept final { return link_.ready(); }
  void close(const std::exception_ptr& error) noexcept final { link_.close(error); }
  void list_in(IslandState& island) const final { list_links(link_, island); }
  LinkBase* first_link() final { return first_link_of(link_); }
  L& links() { return link_; }

 protected:
  L link_;
};

template <class T, class L>
class Boxed : public BoxedCalls<T, L> {
 public:
  using BoxedCalls<T, L>::BoxedCalls;
  Ack push(Passed<T> element) noexcept final { return this->link_.push(std::move(element)); }
};
template <class L>
class Boxed<void, L> final : public BoxedCalls<void, L> {
 public:
  using BoxedCalls<void, L>::BoxedCalls;
};

/// For links that come and go with each substream.
template <class T, class L>
struct Recycled final : Boxed<T, L> {
  using Boxed<T, L>::Boxed;
  static void* operator new(std::size_t /*size*/) { return Recycling<Recycled>{}.allocate(1); }
  static void operator delete(void* block) {
    Recycling<Recycled>{}.deallocate(static_cast<Recycled*>(block), 1);
  }
};

/// A link, and all that follows it, behind one virtual call. `Seam<void>` begins with a source.
template <class T>
class Seam {
 public:
  Seam() = default;
  template <class L>
    requires(!std::is_same_v<L, Seam>)
  explicit Seam(L link) : link_(new Boxed<T, decltype(links_of(link))>(link)) {}

  Seam(std::in_place_t /*tag*/, AnyLinkOf<T>* owned) : link_(owned) {}

  explicit operator bool() const { return link_ != nullptr; }
  [[nodiscard]] AnyLinkOf<T>* get() const { return link_.get(); }

  void start(Chain& chain) noexcept { link_->start(chain); }
  Ack ready() noexcept { return link_->ready(); }
  PENSTOCK_INLINE Ack push(auto&& element) noexcept {
    return link_->push(std::forward<decltype(element)>(element));
  }
  void close(const std::exception_ptr& error) noexcept { link_->close(error); }
  void list_in(IslandState& island) const { link_->list_in(island); }
  LinkBase* first_link() { return link_->first_link(); }

 private:
  std::unique_ptr<AnyLinkOf<T>> link_;
};

/// The links of `next` behind one seam, and not two if they begin with one.
template <class T, class L>
Seam<T> behind_seam(L& next) {
  if constexpr (std::is_same_v<decltype(links_of(next)), Seam<T>>) {
    return links_of(next);
  } else {
    return {std::in_place, new Recycled<T, decltype(links_of(next))>(next)};
  }
}

}  // namespace penstock::detail
