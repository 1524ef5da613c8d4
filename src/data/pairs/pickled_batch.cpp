#include "data/pairs/pickled_batch.hpp"

#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "io/pickle.hpp"

namespace proa::data {
namespace {

using Kind = io::Pickled::Kind;

struct Array {
  const io::Pickled &shape, &type, &bytes;
  bool c_order;
};

/// Protocol 5 calls _frombuffer(bytes, dtype, shape, order). The older ones call _reconstruct, and
/// give it the state (1, shape, dtype, Fortran order, bytes).
Array parts_of(const io::Pickled& call) {
  if (call.as(Kind::call).at(0).text.ends_with("_frombuffer")) {
    const io::Pickled& arguments = call.at(1);
    return {arguments.at(2), arguments.at(1), arguments.at(0), arguments.at(3).text == "C"};
  }
  const io::Pickled& state = call.at(2);
  return {state.at(1), state.at(2), state.at(4), state.at(3).integer == 0};
}

std::vector<Tokens> rows_of(const io::Pickled& call) {
  const auto [shape, type, content, c_order] = parts_of(call);
  // A dtype is a call too, with the byte order second in its state.
  if (type.at(1).at(0).text != "i8" || type.at(2).at(1).text != "<" || !c_order ||
      shape.items.size() != 2)
    throw InputError("it has an array that is not a matrix of int64 in C order");
  const std::int64_t count = shape.at(0).integer, columns = shape.at(1).integer;
  const std::string_view bytes = content.as(Kind::bytes).text;
  if (count < 1 || columns < 1 || std::ssize(bytes) % 8 != 0 ||
      count * columns != std::ssize(bytes) / 8)
    throw InputError("it has an array of {} x {} with {} bytes", count, columns, bytes.size());
  std::vector<Tokens> rows(count, Tokens(columns));
  const char* next = bytes.data();
  for (Tokens& row : rows) {
    for (Token& token : row) {
      std::int64_t id = 0;
      std::memcpy(&id, std::exchange(next, next + sizeof id), sizeof id);
      if (id < -1 || id > std::numeric_limits<Token>::max())
        throw InputError("it has the id {}", id);
      token = static_cast<Token>(id);
    }
  }
  return rows;
}

}  // namespace

PickledBatch read_pickled_batch(std::string_view bytes) {
  static const std::set<std::string> numpy{"numpy.core.multiarray._reconstruct",
                                           "numpy._core.multiarray._reconstruct",
                                           "numpy.core.numeric._frombuffer",
                                           "numpy._core.numeric._frombuffer",
                                           "numpy.ndarray",
                                           "numpy.dtype"};
  const io::Pickle pickle(bytes, &numpy);
  PickledBatch batch{rows_of(pickle.value().at("src")), rows_of(pickle.value().at("tgt"))};
  if (batch.sources.size() != batch.targets.size())
    throw InputError("it has {} sources and {} targets", batch.sources.size(),
                     batch.targets.size());
  return batch;
}

}  // namespace proa::data
