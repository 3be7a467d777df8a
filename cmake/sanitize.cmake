# A build under AddressSanitizer and UndefinedBehaviorSanitizer. It also carries libFuzzer's coverage
# counters, so that the C++ tests and the fuzzers share one set of objects.
option(GRAPNEL_SANITIZE "Build under ASan and UBSan, with the fuzzers. Needs Clang." OFF)
if(NOT GRAPNEL_SANITIZE)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
  message(FATAL_ERROR "GRAPNEL_SANITIZE needs Clang: set CMAKE_CXX_COMPILER to clang++.")
endif()

# Without NDEBUG, so that the assertions of Abseil and of the standard library fire too.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")
set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -fno-sanitize-coverage=stack-depth)
add_link_options(${sanitizers})
