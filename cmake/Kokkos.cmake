# Prefers an installed Kokkos. With PROA_KOKKOS_CACHE set, as the Makefile sets it, and none
# installed, Debian's source is built once into that folder.
if(PROA_CUDA)
  set(kokkos_backend cuda)
  set(own_kokkos ${PROA_KOKKOS_CACHE}/kokkos-cuda-sm80-sm90)
else()
  set(kokkos_backend openmp)
  set(own_kokkos ${PROA_KOKKOS_CACHE}/kokkos-openmp)
endif()

# A build folder from version 0.1.0 remembers a Kokkos that cannot start on an H100.
string(FIND "${Kokkos_DIR}" "${PROA_KOKKOS_CACHE}/kokkos-cuda/" ampere_only_kokkos)
if(ampere_only_kokkos EQUAL 0)
  unset(Kokkos_DIR CACHE)
  unset(CMAKE_CUDA_ARCHITECTURES CACHE)
endif()

find_package(Kokkos QUIET COMPONENTS separable_compilation)
if(NOT Kokkos_FOUND AND PROA_KOKKOS_CACHE)
  set(Kokkos_ROOT ${own_kokkos})
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/build-kokkos.sh ${kokkos_backend} ${Kokkos_ROOT}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
find_package(Kokkos REQUIRED COMPONENTS separable_compilation)

if(PROA_CUDA AND NOT "CUDA" IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} has no CUDA back end. Set Kokkos_ROOT.")
elseif(NOT PROA_CUDA AND "CUDA" IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} is built for CUDA. Use `make CUDA=1` "
                      "(-DPROA_CUDA=ON), or point Kokkos_ROOT at one with OpenMP.")
elseif(NOT PROA_CUDA AND NOT "OPENMP" IN_LIST Kokkos_DEVICES)
  message(WARNING "The Kokkos in ${Kokkos_DIR} has no OpenMP, so kernels will use one thread.")
endif()
