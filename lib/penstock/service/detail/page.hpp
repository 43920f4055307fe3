#pragma once

/// The files of the live page.
namespace penstock::detail::page {

extern const char* const html;
extern const char* const style;
extern const char* const script;

}  // namespace penstock::detail::page
