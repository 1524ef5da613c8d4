#include "deck/syntax/interpolate.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "deck/syntax/scalars.hpp"
#include "deck/syntax/yaml.hpp"

namespace proa::deck {
namespace {

using Kind = Node::Kind;
using Path = std::vector<std::string>;

/// The first of `wanted` in `text` that is outside every nested ${...} and quote, or npos.
std::size_t find_outer(std::string_view text, char wanted) {
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (depth == 0 && text[i] == wanted) return i;
    if (text[i] == '\'' || text[i] == '"')
      i = std::min(text.find(text[i], i + 1), text.size());
    else if (text[i] == '{')
      ++depth;
    else if (text[i] == '}')
      --depth;
  }
  return std::string_view::npos;
}

Node arithmetic(const std::string& name, const std::vector<Node>& arguments) {
  if (arguments.size() != 2 || !std::ranges::all_of(arguments, &Node::is_number))
    throw InputError("{} takes two numbers, not {}", name, Node::list(arguments).brief());
  const Node &a = arguments[0], &b = arguments[1];
  const double real = name == "sum" ? a.number() + b.number() : a.number() * b.number();
  if (a.is(Kind::real) || b.is(Kind::real) || std::abs(real) > 9e18) return Node::of(real);
  return Node::of(name == "sum" ? a.integer + b.integer : a.integer * b.integer);
}

Node environment(const std::vector<Node>& arguments) {
  if (const char* value = std::getenv(arguments[0].text.c_str()))
    return Node::of(std::string(value));
  if (arguments.size() == 1)
    throw InputError("the environment variable {} is not set", arguments[0].text);
  return arguments[1].is(Kind::null) ? Node() : Node::of(arguments[1].text);
}

class Resolver {
 public:
  explicit Resolver(Node& root) : root_(root) {}

  void resolve(Node& node, const Path& path) {
    if (done_.contains(&node)) return;
    const bool live = node.is(Kind::text) && node.text.find("${") != std::string::npos;
    if (!live && !node.is_container()) return;
    if (std::ranges::find(chain_, path) != chain_.end()) {
      Path names;
      for (auto link = std::ranges::find(chain_, path); link != chain_.end(); ++link)
        names.push_back(join(*link, "."));
      throw InputError("the interpolations form a cycle: {} -> {}", join(names, " -> "), names[0]);
    }
    chain_.push_back(path);
    if (live) replace(node, path);
    for (std::size_t i = 0; !live && i < node.items.size(); ++i) {
      Path inner = path;
      inner.push_back(node.is(Kind::map) ? node.keys[i] : std::to_string(i));
      resolve(node.items[i], inner);
    }
    chain_.pop_back();
    done_.insert(&node);
  }

 private:
  void replace(Node& node, const Path& path) {
    const std::size_t links = chain_.size(), depth = depth_;
    Node value;
    try {
      value = evaluate(node.text, path);
    } catch (const InputError& error) {
      chain_.resize(links);
      depth_ = depth;
      value = {.kind = Kind::broken, .text = error.what()};
    }
    value.origin = node.origin;
    value.referenced = node.referenced;
    node = std::move(value);
    mark_done(node);  // what was copied is final, though it may hold an unescaped ${
  }

  void mark_done(const Node& node) {
    for (const Node& item : node.items) mark_done(item);
    done_.insert(&node);
  }

  /// A lone interpolation keeps its type; inside other text it becomes text.
  Node evaluate(std::string_view text, const Path& here) {
    std::string result;
    for (std::size_t start = 0; (start = text.find("${")) != std::string_view::npos;) {
      if (start > 0 && text[start - 1] == '\\') {
        result.append(text.substr(0, start - 1)).append("${");
        text.remove_prefix(start + 2);
        continue;
      }
      const std::size_t length = find_outer(text.substr(start + 2), '}');
      if (length == std::string_view::npos) throw InputError("'{}' lacks its closing brace", text);
      Node value = expression(trimmed(text.substr(start + 2, length)), here);
      result += text.substr(0, start);
      text.remove_prefix(start + length + 3);
      if ((result.empty() && text.empty()) || value.is(Kind::missing)) return value;
      result += spelled(value);
    }
    return Node::of(result.append(text));
  }

  /// Formats a value as Python prints it.
  static std::string spelled(const Node& value) {
    if (value.is(Kind::null)) return "None";
    if (value.is(Kind::boolean)) return value.integer != 0 ? "True" : "False";
    if (value.is(Kind::integer)) return std::to_string(value.integer);
    if (!value.is(Kind::real)) return value.is_container() ? value.brief() : value.text;
    const std::string text = fmt::format("{}", value.real);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }

  Node expression(std::string_view text, const Path& here) {
    if (++depth_ > deepest_deck_nesting)
      throw InputError("interpolations are chained deeper than the limit of {}",
                       deepest_deck_nesting);
    const std::size_t colon = find_outer(text, ':');
    Node value = colon == std::string_view::npos
                     ? look_up(spelled(evaluate(text, here)), here)
                     : call(std::string(text.substr(0, colon)), text.substr(colon + 1), here);
    --depth_;
    return value;
  }

  Node call(const std::string& name, std::string_view rest, const Path& here) {
    std::vector<Node> arguments;
    for (std::size_t comma = 0; comma != std::string_view::npos;) {
      comma = find_outer(rest, ',');
      const std::string_view text = trimmed(rest.substr(0, comma));
      if (text.size() > 1 && (text[0] == '\'' || text[0] == '"'))
        arguments.push_back(evaluate(text.substr(1, text.size() - 2), here));
      else if (text.find("${") != std::string_view::npos)
        arguments.push_back(evaluate(text, here));
      else
        arguments.push_back(override_scalar(std::string(text)));
      rest.remove_prefix(std::min(comma + 1, rest.size()));
    }
    if (name == "multiply" || name == "sum") return arithmetic(name, arguments);
    if (name == "oc.env") return environment(arguments);
    throw InputError("there is no resolver '{}'; use multiply, sum or oc.env", name);
  }

  Node look_up(std::string target, const Path& here) {
    const std::string written = target;
    const std::size_t ups = std::min(target.find_first_not_of('.'), target.size());
    if (ups > here.size()) throw InputError("${{{}}} climbs out of the deck", written);
    Path wanted(here.begin(), ups == 0 ? here.begin() : here.end() - static_cast<long>(ups));
    std::ranges::replace(target, '[', '.');
    std::erase(target, ']');
    for (const std::string& key : split(target.substr(ups), '.')) wanted.push_back(key);

    Node* node = &root_;
    Path path;
    for (const std::string& key : wanted) {
      if (!node->is_container()) resolve(*node, path);
      node = node->child(key);
      if (!node) throw InputError("${{{}}} names a key that the deck lacks", written);
      node->referenced = true;
      path.push_back(key);
    }
    resolve(*node, path);
    if (node->is(Kind::broken)) throw InputError("{}", node->text);
    if (copied_ > most_deck_values || (copied_ += node->weight()) > most_deck_values)
      throw InputError("with its interpolations expanded, the deck exceeds the limit of {} values",
                       with_commas(most_deck_values));
    return *node;
  }

  Node& root_;
  std::set<const Node*> done_;
  std::vector<Path> chain_;
  std::size_t depth_ = 0;
  std::size_t copied_ = 0;
};

}  // namespace

void interpolate(Node& deck) { Resolver(deck).resolve(deck, {}); }

}  // namespace proa::deck
