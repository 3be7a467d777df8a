# grapnel_folder(NAME [USES target...] [PRIVATE target...] [EXCLUDE file...])
#
# Makes the source folder NAME the library grapnel_NAME. Its include path holds a link to that
# folder and nothing else, so a file can include only from the folders that its own one uses.
function(grapnel_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PRIVATE;EXCLUDE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${name}/*.cc)
  list(REMOVE_ITEM sources "" ${arg_EXCLUDE})

  set(include_dir ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${include_dir}/${name} SYMBOLIC)

  add_library(grapnel_${name} STATIC ${sources})
  target_include_directories(grapnel_${name} PUBLIC $<BUILD_INTERFACE:${include_dir}>)
  target_link_libraries(grapnel_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  target_compile_options(grapnel_${name} PRIVATE ${GRAPNEL_WARNINGS})
endfunction()
