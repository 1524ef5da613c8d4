file(GLOB kokkos_sources CONFIGURE_DEPENDS portable/*.cpp)
file(GLOB front_sources CONFIGURE_DEPENDS runtime/*.cpp ops/*.cpp)
proa_library(kernels SOURCES ${front_sources} ${kokkos_sources} cpu/host_sum.cpp
                             cpu/vector_level.cpp)
target_link_libraries(proa_kernels PRIVATE Kokkos::kokkos)

# As far as Kokkos 3.4 goes; Kokkos 5 raises it by itself.
set_target_properties(proa_kernels PROPERTIES CXX_STANDARD 17 CUDA_STANDARD 17)
# Compiled together, the kernels would compete for the compiler's budget of inlining.
set_target_properties(proa_kernels PROPERTIES UNITY_BUILD OFF)

if(PROA_CUDA)
  set_source_files_properties(${kokkos_sources} PROPERTIES LANGUAGE CUDA)
  file(GLOB cuda_twins CONFIGURE_DEPENDS cuda/*.cu)
  target_sources(proa_kernels PRIVATE ${cuda_twins} cuda/backend.cpp cuda/matmul.cpp)
  # An array that is indexed at run time would leave the registers without any spill.
  set_source_files_properties(${cuda_twins} PROPERTIES COMPILE_OPTIONS
    -Xptxas=--warn-on-local-memory-usage)
  target_compile_definitions(proa_kernels PRIVATE PROA_CUDA)
  target_compile_options(proa_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${PROA_NVCC_OPTIONS}>")
  target_link_libraries(proa_kernels PRIVATE cuda_headers)
else()
  target_sources(proa_kernels PRIVATE cpu/attention.cpp cpu/backend.cpp cpu/blocking.cpp
                                      cpu/few_rows.cpp cpu/matmul.cpp cpu/single_query.cpp
                                      cpu/small_product.cpp)
  # These let loops vectorise and change no result.
  target_compile_options(proa_kernels PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math
                                              -ffp-contract=fast)
  if(TARGET oneDNN::oneDNN)
    target_sources(proa_kernels PRIVATE cpu/onednn.cpp)
    target_compile_definitions(proa_kernels PRIVATE PROA_ONEDNN)
    target_link_libraries(proa_kernels PRIVATE oneDNN::oneDNN)
  endif()
endif()
