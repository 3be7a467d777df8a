# grapnel_embed(TARGET FUNCTION FILE)
#
# Compiles FILE's bytes into TARGET, as `absl::string_view grapnel::FUNCTION()`. At build time this
# file runs as a script, and writes that function.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${INPUT} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  file(WRITE ${OUTPUT} "#include <absl/strings/string_view.h>
namespace grapnel {
absl::string_view ${FUNCTION}() {
  static constexpr char kBytes[] = \"${escaped}\";
  return {kBytes, sizeof kBytes - 1};
}
}
")
  return()
endif()

function(grapnel_embed target function file)
  get_filename_component(name ${file} NAME)
  set(source ${PROJECT_BINARY_DIR}/${name}.cc)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${source} -DFUNCTION=${function}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${file} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
