#pragma once

#include <optional>
#include <vector>

#include "dicom/item.h"
#include "volume/grid.h"

namespace epidwatch {

/// Columns, rows and frames, within the limits of a Grid.
Index3 image_size(const Item& data);

/// The grid of an image's frames, which lie at the given ascending distances along `normal_sign` times its normal.
Grid image_grid(const Item& data, const std::vector<double>& offsets_mm = {0}, int normal_sign = 1);

/// From stored pixels to values.
struct PixelScale {
  double slope = 1, intercept = 0;
  bool all_bits = false;        ///< Use the allocated bits, whatever BitsStored says.
  bool padding_is_nan = false;  ///< For a CT: pixels marked by PixelPaddingValue become NaN.
};

/// All frames, row by row. `data` is a whole data set.
std::vector<float> read_pixels(const Item& data, const PixelScale& scale);

}  // namespace epidwatch
