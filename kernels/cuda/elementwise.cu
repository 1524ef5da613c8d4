// Fills, copies, column sums, and dropout with its residual.
#include "kernels/cuda/for_each_pack.cuh"
#include "kernels/ops/cuda_twins.hpp"

namespace proa::cuda {
namespace {

template <class From, class To>
struct CopyRows {
  static constexpr int summed = 0;

  struct Loaded {
    Pack<From> values;
    int target_row;
  };

  explicit CopyRows(const RowCopy& copy)
      : from(copy.from), to(copy.to), from_rows(copy.from_rows), to_rows(copy.to_rows) {}

  PROA_DEVICE Loaded load(int row, int column) const {
    return {load_pack(from, from_rows ? from_rows(row, 0) : row, column),
            to_rows ? to_rows(row, 0) : row};
  }

  PROA_DEVICE void store(int /*row*/, int column, const Loaded& loaded, Values<>* /*sums*/) const {
    store_pack(to, loaded.target_row, column, loaded.values.values());
  }

  Matrix<From> from;
  Matrix<To> to;
  Integers from_rows, to_rows;
};

template <class T>
struct SumColumns {
  static constexpr int summed = 1;
  using Loaded = Pack<T>;

  PROA_DEVICE Loaded load(int row, int column) const { return load_pack(x, row, column); }

  PROA_DEVICE void store(int /*row*/, int /*column*/, const Loaded& loaded, Values<>* sums) const {
    sums[0] = sums[0] + loaded.values();
  }

  Matrix<T> x;
};

template <class T>
struct AddDropped {
  static constexpr int summed = 0;

  struct Loaded {
    Pack<T> residual, x;
    portable::MaskRow keep;
  };

  PROA_DEVICE Loaded load(int row, int column) const {
    return {residual ? load_pack(residual, row, column) : Pack<T>{}, load_pack(x, row, column),
            mask.channels(row)};
  }

  PROA_DEVICE void store(int row, int column, const Loaded& loaded, Values<>* /*sums*/) const {
    const Values<> base = loaded.residual.values(), branch = loaded.x.values();
    const Values<> keep = dropout_factors(loaded.keep, column);
    store_pack(y, row, column, generate([&](int i) { return base[i] + branch[i] * keep[i]; }));
  }

  Matrix<T> residual, x, y;
  portable::Mask mask;
};

}  // namespace

bool fill(const Device& device, float value, const Tensor& x) {
  // Other values are needed only for initial weights.
  if (!device.fast_paths().fused_kernels || portable::as_bits(value) != 0) return false;
  if (x.size() > 0)
    check(cudaMemsetAsync(x.device_address(), 0, x.bytes(), stream_of(device)), "cudaMemsetAsync");
  return true;
}

bool copy_rows(const Device& device, const RowCopy& copy) {
  if (!takes_packs(device, {copy.from, copy.to})) return false;
  const auto run = [&](auto from, auto to) {
    for_each_pack(device, "copy_rows", copy.count, copy.from.columns(),
                  CopyRows<decltype(from), decltype(to)>(copy));
  };
  if (copy.from.type() == copy.to.type())
    with_storage(copy.to, [&](auto storage) { run(storage, storage); });
  else if (copy.from.type() == DType::f32)
    with_storage(copy.to, [&](auto storage) { run(float{}, storage); });
  else
    with_storage(copy.from, [&](auto storage) { run(storage, float{}); });
  return true;
}

bool add_column_sums(const Device& device, const Tensor& x, const Tensor& total) {
  if (!takes_packs(device, {x})) return false;
  with_storage(x, [&](auto storage) {
    using T = decltype(storage);
    for_each_pack(device, "column_sums", x.rows(), x.columns(), SumColumns<T>{Matrix<T>(x)}, total);
  });
  return true;
}

bool add_dropped(const Device& device, const Tensor& residual, const Tensor& x,
                 const Dropout& dropout, const Tensor& y) {
  if (!takes_packs(device, {residual, x, y})) return false;
  with_storage(x, [&](auto storage) {
    using T = decltype(storage);
    const AddDropped<T> operation{Matrix<T>(residual), Matrix<T>(x), Matrix<T>(y),
                                  portable::Mask(dropout)};
    for_each_pack(device, "add_dropped", x.rows(), x.columns(), operation);
  });
  return true;
}

}  // namespace proa::cuda
