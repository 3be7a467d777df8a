# In place of the CUDA module, so that all of `grapnel calibrate` can be tested without a GPU.
add_library(made_up_gpu MODULE made_up_gpu.cc)
target_include_directories(made_up_gpu PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(made_up_gpu PRIVATE absl::status absl::statusor)

# It needs a GPU, so CTest leaves it to scripts/gpu-checks.
add_executable(gpu_checks gpu_checks.cc)
target_include_directories(gpu_checks PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gpu_checks PRIVATE grapnel_device GTest::gmock_main)
set_target_properties(gpu_checks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(TARGET grapnel_cuda)
  add_executable(cudnn_test cudnn_test.cc)
  target_include_directories(cudnn_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(cudnn_test PRIVATE grapnel_cuda grapnel_device GTest::gmock_main)
  add_test(NAME cudnn COMMAND cudnn_test)
endif()
