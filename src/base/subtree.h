// For maps whose keys are normalised paths.
#ifndef STOCKADE_BASE_SUBTREE_H_
#define STOCKADE_BASE_SUBTREE_H_

#include <map>
#include <string>
#include <utility>

namespace stockade {

// Takes out a path and all beneath it.
template <typename Value>
std::map<std::string, Value> TakeSubtree(std::map<std::string, Value>& tree,
                                         const std::string& path) {
  std::map<std::string, Value> taken;
  const std::string prefix = path + '/';
  taken.insert(tree.extract(path));
  for (auto next = tree.lower_bound(prefix);
       next != tree.end() && next->first.starts_with(prefix);) {
    taken.insert(tree.extract(next++));
  }
  return taken;
}

// As a rename does, it replaces what is at `to`.
template <typename Value>
void MoveSubtree(std::map<std::string, Value>& tree, const std::string& from,
                 const std::string& to) {
  std::map<std::string, Value> moved = TakeSubtree(tree, from);
  TakeSubtree(tree, to);
  for (auto& [path, value] : moved) tree.emplace(to + path.substr(from.size()), std::move(value));
}

}  // namespace stockade

#endif  // STOCKADE_BASE_SUBTREE_H_
