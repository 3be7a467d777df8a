# The folder device/, with the files of its built-in targets compiled in as one JSON list.
file(GLOB cuda_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} device/cuda/*.cc)
grapnel_folder(device USES grapnel_analysis PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS}
               EXCLUDE ${cuda_sources})

file(GLOB target_files CONFIGURE_DEPENDS device/targets/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${target_files})
set(targets "")
foreach(target_file IN LISTS target_files)
  file(READ ${target_file} text)
  if(targets)
    string(APPEND targets ",")
  endif()
  string(APPEND targets "${text}")
endforeach()
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/targets.json CONTENT "[${targets}]")
grapnel_embed(grapnel_device EmbeddedTargets ${PROJECT_BINARY_DIR}/targets.json)

include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
