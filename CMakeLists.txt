cmake_minimum_required(VERSION 3.22)

find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(SKBUILD AND CMAKE_CXX_COMPILER_LAUNCHER)
  # pip builds in a folder of its own. With relative paths, ccache finds a checkout's objects.
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} CCACHE_NOHASHDIR=1)
endif()
project(grapnel VERSION 0.1.0 LANGUAGES CXX)

option(GRAPNEL_BUILD_TESTS "Build the C++ tests and benchmarks" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# One set of objects serves the command, the shared library and the Python module.
foreach(config DEBUG RELEASE RELWITHDEBINFO MINSIZEREL)
  string(APPEND CMAKE_CXX_FLAGS_${config} " -fPIC -fno-semantic-interposition")
endforeach()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(GRAPNEL_WARNINGS -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 reports these inside absl::InlinedVector and std::string, wrongly.
  list(APPEND GRAPNEL_WARNINGS -Wno-maybe-uninitialized -Wno-uninitialized -Wno-restrict)
endif()
# A fused multiply-add rounds differently, and the output's bytes must not depend on the machine.
add_compile_options(-ffp-contract=off)
include(cmake/sanitize.cmake)

find_package(absl REQUIRED)
find_package(Boost REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(leveldb REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_library(RE2_LIBRARY re2 REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

include(cmake/folders.cmake)

# Each folder uses only those above it.
grapnel_folder(proto USES absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::span
                          absl::status absl::statusor absl::str_format absl::strings
                          protobuf::libprotobuf)
grapnel_folder(signatures USES grapnel_proto)
include(cmake/tables.cmake)
grapnel_folder(graph_view USES grapnel_signatures PRIVATE Eigen3::Eigen)
grapnel_folder(formats USES grapnel_graph_view PRIVATE Boost::headers leveldb::leveldb)
grapnel_folder(ops USES grapnel_graph_view PRIVATE Eigen3::Eigen)
grapnel_folder(analysis USES grapnel_formats grapnel_ops
               PRIVATE nlohmann_json::nlohmann_json ${XXHASH_LIBRARY})
include(cmake/device.cmake)
grapnel_folder(optimizers USES grapnel_device PRIVATE Boost::headers ${RE2_LIBRARY})
grapnel_folder(report USES grapnel_optimizers nlohmann_json::nlohmann_json PRIVATE Boost::headers)
grapnel_embed(grapnel_report EmbeddedReportStyle ${PROJECT_SOURCE_DIR}/report/report.css)
grapnel_folder(cli USES grapnel_report PRIVATE CLI11::CLI11 tomlplusplus::tomlplusplus
               EXCLUDE cli/main.cc)
grapnel_embed(grapnel_cli EmbeddedFeeding ${PROJECT_SOURCE_DIR}/cli/compare/feeding.py)
grapnel_embed(grapnel_cli EmbeddedLoading ${PROJECT_SOURCE_DIR}/cli/compare/loading.py)
grapnel_embed(grapnel_cli EmbeddedRespell ${PROJECT_SOURCE_DIR}/cli/compare/respell.py)
grapnel_embed(grapnel_cli EmbeddedRunModels ${PROJECT_SOURCE_DIR}/cli/compare/run_models.py)
target_compile_definitions(grapnel_cli PRIVATE GRAPNEL_VERSION="${PROJECT_VERSION}")

add_executable(grapnel cli/main.cc)
target_link_libraries(grapnel PRIVATE grapnel_cli)

# include/grapnel/grapnel.h is the one public header.
add_library(grapnel_api OBJECT api/grapnel.cc)
target_include_directories(grapnel_api PUBLIC include)
target_link_libraries(grapnel_api PRIVATE grapnel_cli)
target_compile_definitions(grapnel_api PRIVATE GRAPNEL_VERSION="${PROJECT_VERSION}")
target_compile_options(grapnel_api PRIVATE ${GRAPNEL_WARNINGS})
if(SKBUILD)
  include(cmake/wheel.cmake)
elseif(NOT GRAPNEL_SANITIZE)
  include(cmake/install.cmake)
endif()

if(GRAPNEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
