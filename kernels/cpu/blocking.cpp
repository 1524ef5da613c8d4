#include "kernels/cpu/blocking.hpp"

#include <unistd.h>

#include <algorithm>

namespace proa::cpu {

Index widest_task() {
  static const Index columns = sysconf(_SC_LEVEL2_CACHE_SIZE) >= 1 << 20 ? 256 : 128;
  return columns;
}

Blocking::Blocking(const Matmul& product, Index threads) {
  constexpr Index thinnest_layer = 512, most_layers = 8;
  const Index small_result = std::min<Index>(512 * 512, 128 * product.depth());
  const Index all_rows = product.c.rows(), all_columns = product.c.columns();
  if (product.a.transposed && product.c.size() <= small_result)
    for (Index least = 2 * thinnest_layer; product.depth() >= least && layers < most_layers;
         least *= 4)
      layers *= 2;
  layer_depth = divide_up(product.depth(), layers);
  // A small result is cheap to revisit, so layers take slabs that suit the level-1 cache.
  constexpr Index shallow_slab = 96;
  const Index slabs = divide_up(layer_depth, layers > 1 ? shallow_slab : deepest_slab);
  slab = round_up(divide_up(layer_depth, slabs), line_floats);

  // A shorter task packs b for fewer rows. Below `tall`, that costs more than balance gains.
  constexpr Index tall = 384, narrowest = 64, tasks_for_balance = 8;
  columns = std::min(widest_task(), round_up(all_columns, narrowest));
  const auto tasks = [&] { return layers * divide_up(all_columns, columns) * bands; };
  while (threads > 1 && tasks() < tasks_for_balance * threads && all_rows / bands >= 2 * tall)
    bands *= 2;
  while (tasks() < threads || (tasks() < 2 * threads && tasks() % threads != 0)) {
    const bool can_shorten = all_rows / bands >= 2 * panel_rows;
    if (can_shorten && (all_rows / bands >= columns || columns == narrowest))
      bands *= 2;
    else if (columns > narrowest)
      columns = round_up(columns / 2, narrowest);
    else
      break;
  }
  // With one slab, a thread keeps b packed from task to task, so short ones cost nothing more.
  if (threads > 1 && slabs == 1 && bands >= threads)
    bands = std::max(bands, all_rows / (2 * panel_rows));
  rows = round_up(divide_up(all_rows, bands), block_rows);
  bands = divide_up(all_rows, rows);
  blocks_across = divide_up(all_columns, columns);
}

}  // namespace proa::cpu
