#pragma once

namespace penstock {
namespace remote {

/// Specializing this is the same as specializing `penstock::Codec`.
template <class T>
struct Codec {};

}  // namespace remote

/// Specialize this for a type that is not `Portable` by itself. It then crosses nodes, and goes into
/// queues on disk and checkpoints.
///
///     static std::string name();                 // the same wherever the bytes are read
///     static std::string encode(const T&);
///     static T decode(std::string_view bytes);   // throws if they are bad
template <class T>
struct Codec : remote::Codec<T> {};  // C++ lets no template be specialized under two names

}  // namespace penstock
