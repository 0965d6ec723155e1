# Each tests/{mapping,sync}/**/test_*.c is a cmocka program, and each tests/fuzz/fuzz_*.c a libFuzzer target.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB TEST_SUPPORT CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support STATIC ${TEST_SUPPORT})
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  # Optimise the code once, into a shared library, instead of once for every test. The linker takes
  # nothing from the static libraries that follow it.
  add_whole_library(under_test)
  target_link_libraries(test_support PUBLIC under_test)
endif()
target_link_libraries(test_support PUBLIC sync PkgConfig::CMOCKA)

function(compile_as_test target)
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${target} PRIVATE -O0 -UNDEBUG)
endfunction()
compile_as_test(test_support)

add_custom_target(unit_tests)
file(GLOB_RECURSE UNIT_TESTS CONFIGURE_DEPENDS tests/mapping/test_*.c tests/sync/test_*.c)
foreach(source ${UNIT_TESTS})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  compile_as_test(${name})
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT G_SLICE=always-malloc)
endforeach()

# Without libFuzzer the targets are still compiled, so that they cannot rot.
add_custom_target(fuzzers)
file(GLOB FUZZ_TARGETS CONFIGURE_DEPENDS tests/fuzz/fuzz_*.c)
foreach(source ${FUZZ_TARGETS})
  get_filename_component(name ${source} NAME_WE)
  if(TAGSYNC_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
    compile_as_test(${name})
  endif()
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(fuzzers ${name})
endforeach()

# Callers of the public API see only its headers and its shared library.
foreach(source examples/library/push_get_walk.c tests/e2e/library_driver.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE libtagsync)
  compile_as_test(${name})
endforeach()

# Compiled in every kind of build, so that the linters see it.
add_library(training_program OBJECT cmake/training/train.c)
target_link_libraries(training_program PRIVATE sync)
compile_as_test(training_program)

add_executable(scan_floor tests/bench/scan_floor.c)
target_link_libraries(scan_floor PRIVATE test_support)
compile_as_test(scan_floor)
