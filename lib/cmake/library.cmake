# add_penstock_library(TARGET SOURCE...): a library that is static, or shared if BUILD_SHARED_LIBS is set.
function(add_penstock_library target)
  add_library(${target} ${ARGN})
  # The templates that a program compiles reach into the libraries. So every symbol is exported, and
  # each release has a binary interface of its own.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON SOVERSION ${PROJECT_VERSION})
  if(BUILD_SHARED_LIBS)
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default)
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN) # they find each other in any prefix
    if(NOT PENSTOCK_SANITIZE) # a sanitizer's runtime is in the program
      target_link_options(${target} PRIVATE LINKER:--no-undefined)
    endif()
  endif()
  # Position-independent code would otherwise keep GCC from inlining the library's own functions.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
endfunction()
