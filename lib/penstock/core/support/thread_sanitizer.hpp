#pragma once

#if defined(__SANITIZE_THREAD__)
#define PENSTOCK_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define PENSTOCK_THREAD_SANITIZER
#endif
#endif
