# Defines penstock::caf, or sets penstock_caf_missing to the reason why not.
# CAF 0.17 has no CMake package, so the files of either version are looked for one by one.
if(TARGET penstock::caf)
  return()
endif()

find_library(PENSTOCK_CAF_LIBRARY caf_core)
find_path(PENSTOCK_CAF_INCLUDE_DIR caf/actor_system.hpp)
if(PENSTOCK_CAF_LIBRARY AND PENSTOCK_CAF_INCLUDE_DIR)
  add_library(penstock::caf UNKNOWN IMPORTED GLOBAL)
  set_target_properties(penstock::caf PROPERTIES IMPORTED_LOCATION "${PENSTOCK_CAF_LIBRARY}"
                                                 INTERFACE_INCLUDE_DIRECTORIES "${PENSTOCK_CAF_INCLUDE_DIR}")
else()
  set(penstock_caf_missing
      "cannot find the C++ Actor Framework: install libcaf-dev, or add its prefix to CMAKE_PREFIX_PATH")
endif()
