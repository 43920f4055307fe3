include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(ZLIB)

include("${CMAKE_CURRENT_LIST_DIR}/penstock-caf.cmake")
if(NOT TARGET penstock::caf)
  set(penstock_FOUND FALSE)
  set(penstock_NOT_FOUND_MESSAGE "${penstock_caf_missing}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/penstock-targets.cmake")
