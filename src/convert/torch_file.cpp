#include "convert/torch_file.hpp"

#include "base/errors.hpp"
#include "deck/syntax/yaml.hpp"
#include "io/archive_index.hpp"

namespace proa::convert {
namespace {

using Kind = io::Pickled::Kind;
using Type = io::StoredTensor::Type;

struct StorageKind {
  Type type;
  Index bytes;
};

/// `id` is ("storage", class, key, device, elements).
StorageKind storage_kind(const io::Pickled& id) {
  static const std::map<std::string_view, StorageKind> kinds{
      {"DoubleStorage", {Type::f64, 8}}, {"FloatStorage", {Type::f32, 4}},
      {"HalfStorage", {Type::f16, 2}},   {"BFloat16Storage", {Type::bf16, 2}},
      {"LongStorage", {Type::i64, 8}},   {"IntStorage", {Type::other, 4}},
      {"ShortStorage", {Type::other, 2}}};
  const std::string_view name = id.at(1).text;
  const auto found = kinds.find(name.substr(name.rfind('.') + 1));
  return found == kinds.end() ? StorageKind{Type::other, 1} : found->second;
}

std::vector<Index> integers_of(const io::Pickled& tuple) {
  std::vector<Index> values;
  for (const io::Pickled* item : tuple.as(Kind::tuple).items)
    values.push_back(item->as(Kind::integer).integer);
  return values;
}

/// OmegaConf pickles its containers and values as objects, with the plain value in their state.
const io::Pickled& unwrapped(const io::Pickled& value) {
  if (value.kind != Kind::call || value.items.size() < 3) return value;
  for (const char* key : {"_content", "_val"})
    if (const io::Pickled* inner = value.items.back()->find(key)) return *inner;
  return value;
}

deck::Node node_of(const io::Pickled& wrapped, const std::string& origin, std::size_t depth,
                   std::size_t& count) {
  if (depth > deck::deepest_deck_nesting || ++count > deck::most_deck_values)
    throw InputError("its settings have no end");
  const io::Pickled& value = unwrapped(wrapped);
  deck::Node node;
  if (value.kind == Kind::integer) node = deck::Node::of(value.integer);
  if (value.kind == Kind::boolean) node = deck::Node::of(value.integer != 0);
  if (value.kind == Kind::real) node = deck::Node::of(value.real);
  if (value.kind == Kind::text && value.text != "???")
    node = deck::Node::of(std::string(value.text));
  if (value.kind == Kind::list || value.kind == Kind::tuple) {
    node = deck::Node::list();
    for (const io::Pickled* item : value.items)
      node.items.push_back(node_of(*item, origin, depth + 1, count));
  }
  if (!value.entries.empty()) node = deck::Node::map();
  for (std::size_t i = 0; i < value.entries.size(); i += 2)
    node.entry(std::string(value.entries[i]->text)) =
        node_of(*value.entries[i + 1], origin, depth + 1, count);
  node.origin = origin;
  return node;
}

}  // namespace

template <class Work>
auto TorchFile::naming_file(const Work& work) const {
  try {
    return work();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(file_.name)) throw;
    throw InputError("{} cannot be read as PyTorch's weights: {}", file_.name, error.what());
  }
}

TorchFile::TorchFile(io::FileBytes file) : file_(std::move(file)) {
  naming_file([&] { file_.bytes.starts_with("PK") ? read_zip() : read_stream(); });
}

void TorchFile::read_zip() {
  for (const auto& [path, range] : io::list_zip(file_.bytes, file_.name)) {
    const std::string name = path.substr(path.find('/') + 1);
    const std::string_view bytes = file_.bytes.substr(range.first, range.count);
    if (name == "data.pkl") pickle_ = std::make_unique<io::Pickle>(bytes);
    if (name == "byteorder" && bytes != "little") throw InputError("it is big-endian");
    if (name.starts_with("data/")) storages_[name.substr(name.find('/') + 1)] = range;
  }
  if (!pickle_) throw InputError("it has no data.pkl");
}

// The legacy format starts with five pickles: a magic number, a version, system information, the
// object and the storages' keys. Each storage follows, preceded by its number of elements.
void TorchFile::read_stream() {
  constexpr std::string_view mark =
      "\x80\x02\x8a\x0al\xfc\x9c"
      "F\xf9 j\xa8P\x19";
  if (!file_.bytes.starts_with(mark)) throw InputError("torch.save did not write it");
  std::string_view rest = file_.bytes;
  for (int skipped = 0; skipped < 3; ++skipped) rest = io::Pickle(rest).rest();
  pickle_ = std::make_unique<io::Pickle>(rest);
  std::map<std::string_view, Index> element_bytes;
  for (const io::Pickled& value : pickle_->values())
    if (value.kind == Kind::reference)
      element_bytes[value.at(0).at(2).text] = storage_kind(value.at(0)).bytes;
  const io::Pickle keys(pickle_->rest());
  Index place = std::ssize(file_.bytes) - std::ssize(keys.rest());
  for (const io::Pickled* key : keys.value().as(Kind::list).items) {
    Index count = -1;
    const Index first = place + Index{sizeof count}, bytes_left = std::ssize(file_.bytes) - first;
    if (bytes_left >= 0) std::memcpy(&count, &file_.bytes[place], sizeof count);
    const Index width = element_bytes[key->text];
    if (count < 0 || width == 0 || count > bytes_left / width) throw InputError("it is cut short");
    storages_[std::string(key->text)] = {first, count * width};
    place = first + count * width;
  }
}

io::StoredTensor TorchFile::tensor_of(std::string name, const io::Pickled& call) const {
  // A Parameter wraps its tensor, whose arguments are a storage, an offset, sizes and strides.
  const io::Pickled& plain =
      call.callee() == "torch._utils._rebuild_parameter" ? call.at(1).at(0) : call;
  if (!plain.callee().starts_with("torch._utils._rebuild_tensor"))
    throw InputError("{:?} is not a tensor", name);
  const io::Pickled &arguments = plain.at(1), &id = arguments.at(0).as(Kind::reference).at(0);
  const auto storage = storages_.find(id.at(2).text);
  if (storage == storages_.end()) throw InputError("the data of {:?} is missing", name);
  return {.name = std::move(name),
          .type = storage_kind(id).type,
          .shape = integers_of(arguments.at(2)),
          .strides = integers_of(arguments.at(3)),
          .offset = arguments.at(1).as(Kind::integer).integer,
          .storage = file_.member("", storage->second)};
}

io::TensorFile TorchFile::tensors() const {
  return naming_file([&] {
    const io::Pickled* dictionary = &pickle_->value();
    for (const char* key : {"state_dict", "module", "model_state_dict"})
      if (const io::Pickled* inner = dictionary->find(key)) dictionary = inner;
    io::TensorFile read{file_.name};
    for (std::size_t i = 0; i < dictionary->entries.size(); i += 2) {
      const std::string name(dictionary->entries[i]->as(Kind::text).text);
      if (!name.ends_with("_extra_state"))
        read.tensors[name] = tensor_of(name, *dictionary->entries[i + 1]);
    }
    if (read.tensors.empty()) throw InputError("it holds no dict of tensors");
    return read;
  });
}

std::optional<deck::Node> TorchFile::settings() const {
  const io::Pickled* saved = pickle_->value().find("hyper_parameters");
  if (!saved) return std::nullopt;
  const io::Pickled* inner = unwrapped(*saved).find("cfg");
  std::size_t count = 0;
  deck::Node settings =
      naming_file([&] { return node_of(inner ? *inner : *saved, file_.name, 0, count); });
  return settings.is(deck::Node::Kind::map) ? std::optional(settings) : std::nullopt;
}

}  // namespace proa::convert
