find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(meshwright_tests ${test_sources})
meshwright_configure(meshwright_tests)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Searched last, so that a cross compiler still finds its own system headers first.
target_compile_options(meshwright_tests PRIVATE -idirafter ${DOCTEST_INCLUDE_DIR})
target_link_libraries(meshwright_tests PRIVATE meshwright::core)
add_test(NAME core COMMAND meshwright_tests)
