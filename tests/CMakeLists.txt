find_package(GTest REQUIRED)

# One program for each source folder, from the *_test.cc files of the folder that mirrors it.
function(grapnel_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gmock_main)
  target_include_directories(${folder}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${folder}_test PRIVATE ${GRAPNEL_WARNINGS})
  add_test(NAME ${folder} COMMAND ${folder}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

grapnel_tests(proto grapnel_proto)
grapnel_tests(signatures grapnel_signatures)
