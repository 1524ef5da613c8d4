#include "deck/syntax/compose.hpp"

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "deck/syntax/yaml.hpp"
#include "io/line_reader.hpp"

namespace proa::deck {
namespace {

namespace fs = std::filesystem;
using Kind = Node::Kind;

constexpr int most_files = 100;

fs::path with_extension(const fs::path& path) {
  std::error_code unreadable;
  for (const char* extension : {"", ".yaml", ".yml"})
    if (fs::is_regular_file(path.string() + extension, unreadable))
      return path.string() + extension;
  return path;
}

/// Resolves the Hydra package that an entry names, relative to the package of the including file.
std::string inside(const std::string& parent, const std::string& package) {
  std::vector<std::string> parts;
  for (const std::string& part : split(parent + "." + package, '.')) {
    if (part == "_global_") parts.clear();
    if (!part.empty() && part != "_global_" && part != "_here_") parts.push_back(part);
  }
  return join(parts, ".");
}

/// An entry of a defaults list: `NAME`, or `[optional] GROUP: NAME`, with `@PACKAGE` or without.
struct Include {
  explicit Include(const Node& entry) : origin(entry.origin) {
    const bool grouped = entry.is(Kind::map) && entry.keys.size() == 1;
    std::string head = grouped ? entry.keys[0] : entry.text;
    if (head.empty() || head.starts_with("override ") || (grouped && entry.items[0].is_container()))
      throw InputError("{}: cannot use the defaults entry {}; write GROUP@PACKAGE: NAME", origin,
                       entry.brief());
    optional = head.starts_with("optional ");
    if (optional) head = trimmed(head.substr(head.find(' ')));
    const std::size_t at = head.find('@');
    package_given = at != std::string::npos;
    file = head.substr(0, at);
    if (grouped) file /= entry.items[0].text;
    disabled = grouped && entry.items[0].is(Kind::null);
    package = package_given ? head.substr(at + 1) : file.parent_path().string();
    std::ranges::replace(package, '/', '.');
  }

  std::string origin, package;
  fs::path file;
  bool optional = false, package_given = false, disabled = false;
};

/// The package that a `# @package` comment at the head of a file asks for; empty if none does.
std::string header_package(const std::vector<std::string>& lines) {
  for (const std::string& line : lines) {
    if (!trimmed(line).empty() && !line.starts_with('#')) break;
    const std::string_view comment = trimmed(std::string_view(line).substr(line.empty() ? 0 : 1));
    if (comment.starts_with("@package ")) return std::string(trimmed(comment.substr(9)));
  }
  return {};
}

class Composer {
 public:
  explicit Composer(const fs::path& path) : top_folder_(path.parent_path()) { add(path, "", true); }

  Node result = Node::map();

 private:
  void add(const fs::path& path, std::string package, bool package_given) {
    const std::vector<std::string> lines = io::read_lines(path);
    if (const std::string header = header_package(lines); !package_given && !header.empty())
      package = inside("", header);
    Node body = parse_yaml(lines, path);
    Node entries = Node::list();
    if (const Node* defaults = body.child("defaults")) {
      if (!defaults->is(Kind::list))
        throw InputError("{}: defaults must be a list", defaults->origin);
      entries = *defaults;
      body.erase("defaults");
    }
    const auto is_self = [](const Node& entry) { return entry.text == "_self_"; };
    if (std::ranges::none_of(entries.items, is_self))
      entries.items.push_back(Node::of(std::string("_self_")));
    for (const Node& entry : entries.items) {
      if (is_self(entry))
        (package.empty() ? result : result.entry_at(package)).merge(body);
      else
        add(Include(entry), path.parent_path(), package);
    }
  }

  void add(const Include& include, const fs::path& folder, const std::string& parent_package) {
    if (include.disabled) return;
    if (++files_ > most_files)
      throw InputError("{}: the defaults lists include each other, or exceed the limit of {} files",
                       include.origin, most_files);
    const fs::path path =
        with_extension(include.file.is_absolute() ? top_folder_ / include.file.relative_path()
                                                  : (folder / include.file).lexically_normal());
    if (fs::is_regular_file(path))
      add(path, inside(parent_package, include.package), include.package_given);
    else if (!include.optional)
      throw InputError("{}: the defaults list needs {}.yaml, which does not exist", include.origin,
                       path.string());
  }

  fs::path top_folder_;
  int files_ = 0;
};

}  // namespace

Node compose_file(const std::string& path) { return Composer(with_extension(path)).result; }

}  // namespace proa::deck
