#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace gheart {

/// Union-find. The root of a set is its smallest member, so the result is independent of the merge order.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t member_count) : parent_(member_count) { std::ranges::iota(parent_, 0U); }

  std::uint32_t find_root(std::uint32_t member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }
  void merge_sets(std::uint32_t a, std::uint32_t b) {
    a = find_root(a);
    b = find_root(b);
    parent_[a < b ? b : a] = a < b ? a : b;
  }

 private:
  std::vector<std::uint32_t> parent_;
};

}  // namespace gheart
