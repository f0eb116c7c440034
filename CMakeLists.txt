cmake_minimum_required(VERSION 3.21)
project(meshwright VERSION 0.1.0 LANGUAGES CXX)

option(MESHWRIGHT_PYTHON "Build the Python extension" OFF)
option(MESHWRIGHT_TESTS "Build the C++ tests (needs doctest)" OFF)
option(MESHWRIGHT_FUZZ "Build the fuzzer (needs Clang; see csrc/fuzz/run)" OFF)
option(MESHWRIGHT_WERROR "Treat warnings as errors" OFF)
# Most of a clean build would otherwise go on parsing the same headers again. An editable install
# compiles file by file, so that a rebuild is incremental.
string(COMPARE NOTEQUAL "${SKBUILD_STATE}" editable is_clean_build)
option(MESHWRIGHT_UNITY "Compile many files as one unit" ${is_clean_build})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Settings go on our own targets only, so that a project that embeds us is left as it was.
function(meshwright_configure target)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD ${MESHWRIGHT_UNITY}
    UNITY_BUILD_BATCH_SIZE 0)
  # Fused multiply-adds would let costs, and so plans, differ between processors.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
    -ffp-contract=off $<$<BOOL:${MESHWRIGHT_WERROR}>:-Werror>)
endfunction()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS csrc/core/*.cpp)
add_library(meshwright_core STATIC ${core_sources})
# Each instruction set's kernels have the same names, so each is a unit of its own.
set_source_files_properties(csrc/core/kernels/avx2.cpp csrc/core/kernels/neon.cpp
  csrc/core/kernels/portable.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(meshwright::core ALIAS meshwright_core)
meshwright_configure(meshwright_core)
if(MESHWRIGHT_UNITY AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(meshwright_core PRIVATE
    # GCC rations inlining by the size of a unit. In so large a one, that slows our parsers.
    --param=inline-unit-growth=1000
    # Each of these two lines saves a tenth of the unit's build time. The first costs 300 MB.
    --param=ggc-min-heapsize=786432
    -fno-ipa-cp-clone -fno-split-loops -fno-split-paths -fno-unswitch-loops)
endif()
target_compile_features(meshwright_core PUBLIC cxx_std_20)
target_link_libraries(meshwright_core PRIVATE pthread)
target_include_directories(meshwright_core PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include>
  $<INSTALL_INTERFACE:meshwright/include>
  PRIVATE csrc/core)

if(MESHWRIGHT_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 3.0 CONFIG REQUIRED)
  file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  meshwright_configure(_core)
  target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
  target_compile_definitions(_core PRIVATE MESHWRIGHT_VERSION="${PROJECT_VERSION}")
  target_include_directories(_core PRIVATE csrc/bindings csrc/core)
  if(NOT MESHWRIGHT_UNITY)
    target_precompile_headers(_core PRIVATE csrc/bindings/support/internals.hpp)
  endif()
  target_link_libraries(_core PRIVATE meshwright::core)
  install(TARGETS _core LIBRARY DESTINATION meshwright)

  # The wheel also carries the core, for find_package.
  include(CMakePackageConfigHelpers)
  set(config_folder meshwright/lib/cmake/meshwright)
  set_target_properties(meshwright_core PROPERTIES EXPORT_NAME core)
  write_basic_package_version_file(meshwrightConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(TARGETS meshwright_core EXPORT meshwright ARCHIVE DESTINATION meshwright/lib)
  install(DIRECTORY csrc/include DESTINATION meshwright)
  install(EXPORT meshwright NAMESPACE meshwright:: FILE meshwrightConfig.cmake
    DESTINATION ${config_folder})
  install(FILES ${PROJECT_BINARY_DIR}/meshwrightConfigVersion.cmake DESTINATION ${config_folder})
endif()

if(MESHWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(csrc/tests)
endif()

if(MESHWRIGHT_FUZZ)
  add_executable(meshwright_fuzz csrc/fuzz/parsers.cpp)
  meshwright_configure(meshwright_fuzz)
  target_include_directories(meshwright_fuzz PRIVATE csrc/core)
  target_link_libraries(meshwright_fuzz PRIVATE meshwright::core)
  target_link_options(meshwright_fuzz PRIVATE -fsanitize=fuzzer)
endif()
