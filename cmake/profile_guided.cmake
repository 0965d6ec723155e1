# Profile-guided optimisation, with GCC: an instrumented copy of mapping and sync works on made-up logs, and the
# real ones are compiled by what it counted. Code that the training does not reach is optimised as usual.

set(TRAINING ${PROJECT_SOURCE_DIR}/cmake/training)
add_executable(trainer EXCLUDE_FROM_ALL ${TRAINING}/train.c ${MAPPING_SOURCES} ${SYNC_SOURCES})
foreach(library mapping sync)
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS LINK_LIBRARIES)
    get_property(settings TARGET ${library} PROPERTY ${property})
    list(REMOVE_ITEM settings mapping)
    set_property(TARGET trainer APPEND PROPERTY ${property} ${settings})
  endforeach()
  target_compile_options(${library} PRIVATE -fprofile-use -fprofile-partial-training -Wno-missing-profile)
  add_dependencies(${library} training)
endforeach()

# With a profile GCC clears and copies short runs by string instructions, which are slower than the C library.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(mapping PRIVATE -mstringop-strategy=libcall)
endif()

# The counts fit only if both copies of a file are compiled alike, and under one name.
target_compile_options(trainer PRIVATE -fprofile-generate -fPIC -w)
target_link_options(trainer PRIVATE -fprofile-generate -w)
set_target_properties(trainer PROPERTIES POSITION_INDEPENDENT_CODE OFF EXPORT_COMPILE_COMMANDS OFF)
foreach(source ${TRAINING}/train.c ${MAPPING_SOURCES} ${SYNC_SOURCES})
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
  set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -dumpbase ${PROJECT_BINARY_DIR}/profile/${name})
endforeach()

# One thread, so that every build counts the same.
add_custom_command(OUTPUT trained
  COMMAND ${CMAKE_COMMAND} -E rm -rf profile
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${TRAINING} training-input
  COMMAND ${CMAKE_COMMAND} -E chdir training-input ${CMAKE_COMMAND} -E env TAGSYNC_THREADS=1 $<TARGET_FILE:trainer>
  COMMAND ${CMAKE_COMMAND} -E rm -rf training-input
  COMMAND ${CMAKE_COMMAND} -E touch trained
  DEPENDS trainer ${TRAINING}/tagsync.yaml COMMENT "Training the optimiser" VERBATIM)
add_custom_target(training DEPENDS trained)
