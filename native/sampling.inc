/* Part of lines.c: the blend of the four pixels around each position. */

static void locate(const int32_t *restrict steps, int32_t offset, int size, int count,
                   const Neighbours *found) {
  int32_t *restrict before = found->sides[0], *restrict after = found->sides[1];
  int32_t *restrict weights = found->weights;
  for (int at = 0; at < count; at++) {
    int32_t position = offset + steps[at];
    before[at] = clamped(position >> BLEND_BITS, size - 1);
    after[at] = clamped((position >> BLEND_BITS) + 1, size - 1);
    weights[at] = position & ((1 << BLEND_BITS) - 1);
  }
}

/* A `y_step` of 0 takes all from one row, whose addresses the compiler then computes once. */
__attribute__((always_inline)) static inline void gather_stored(Source source, const int32_t *xs,
                                                                const int32_t *ys, int y_step,
                                                                int bottom, int count,
                                                                Pixel *restrict line) {
  const int first_y = ys[0];
  if (has_slack(&source, bottom)) {
#pragma GCC unroll 4
    for (ptrdiff_t at = 0; at < count; at++)
      line[at] = pixel_from(address(&source.planes[0], xs[at], y_step ? ys[at] : first_y));
  } else if (source.is_yuv) {
    for (ptrdiff_t at = 0; at < count; at++)
      line[at] = pixel_at(&source, xs[at], y_step ? ys[at] : first_y, 1);
  } else {
    for (ptrdiff_t at = 0; at < count; at++)
      line[at] = pixel_at(&source, xs[at], y_step ? ys[at] : first_y, 0);
  }
}

static void gather(const Source *source, const int32_t *xs, const int32_t *ys, int count,
                   Pixel *line) {
  int32_t top = ys[0], bottom = ys[0];
  for (int at = 0; at < count; at++) {
    top = ys[at] < top ? ys[at] : top;
    bottom = ys[at] > bottom ? ys[at] : bottom;
  }
  if (top == bottom) {
    gather_stored(*source, xs, ys, 0, bottom, count, line);
  } else {
    gather_stored(*source, xs, ys, 1, bottom, count, line);
  }
  if (source->is_yuv) yuv_to_rgb(source->yuv, count, line);
  if (source->is_grey) rgb_to_grey(source->grey, count, line);
}

static inline int32_t between(int32_t first, int32_t second, int32_t weight) {
  return first * (1 << BLEND_BITS) + (second - first) * weight;
}

static void blend(Pixel *const *corners, const int32_t *right, const int32_t *below, int count,
                  Pixel *restrict blended) {
  const Pixel *a = corners[0], *b = corners[1], *c = corners[2], *d = corners[3];
  for (int at = 0; at < count; at++) {
    int32_t levels[3];
    for (int channel = 0; channel < 3; channel++) {
      int32_t upper = between(channel_of(a[at], channel), channel_of(b[at], channel), right[at]);
      int32_t lower = between(channel_of(c[at], channel), channel_of(d[at], channel), right[at]);
      levels[channel] = (between(upper, lower, below[at]) + HALF_LEVEL) >> (2 * BLEND_BITS);
    }
    blended[at] = pixel_of(levels[0], levels[1], levels[2]);
  }
}

#if defined(__AVX2__)
static inline Block positions_at(Positions positions, int row, ptrdiff_t start, int size) {
  Block found = *(const Block *)(positions.of_columns + start) + positions.of_rows[row];
  __m256i last = _mm256_set1_epi32((size - 1) << BLEND_BITS);
  return (Block)_mm256_min_epi32(_mm256_max_epi32((__m256i)found, _mm256_setzero_si256()), last);
}

/* The pixel at an offset and the next, for two offsets. */
static inline __m128i two_pairs(const uint8_t *bytes, const int32_t *offsets) {
  return _mm_unpacklo_epi64(_mm_loadu_si64(bytes + offsets[0]), _mm_loadu_si64(bytes + offsets[1]));
}

/* Each channel of the pixels at eight `offsets`, blended with their right neighbours'. */
static inline void blend_pairs(const uint8_t *bytes, const int32_t *offsets, __m256i by_channel,
                               __m256i weights, Block *channels) {
  __m256i first = _mm256_setr_m128i(two_pairs(bytes, offsets), two_pairs(bytes, offsets + 4));
  __m256i second = _mm256_setr_m128i(two_pairs(bytes, offsets + 2), two_pairs(bytes, offsets + 6));
  first = _mm256_shuffle_epi8(first, by_channel);
  second = _mm256_shuffle_epi8(second, by_channel);
  __m256i first_two = _mm256_unpacklo_epi32(first, second), zero = _mm256_setzero_si256();
  __m256i third = _mm256_unpackhi_epi32(first, second);
  channels[0] = (Block)_mm256_madd_epi16(_mm256_unpacklo_epi8(first_two, zero), weights);
  channels[1] = (Block)_mm256_madd_epi16(_mm256_unpackhi_epi8(first_two, zero), weights);
  channels[2] = (Block)_mm256_madd_epi16(_mm256_unpacklo_epi8(third, zero), weights);
}

/* A neighbour beyond the right edge is read too, and has a weight of 0. */
static int sample(const Source *source, Positions x, Positions y, int row, int count,
                  ptrdiff_t rows_ahead, Pixel *sampled) {
  const Plane plane = source->planes[0];
  const int width = source->width, height = source->height, step = (int)plane.column_stride;
  int fits_32_bits = plane.row_stride < INT32_MAX / 2 / height && (width | height) < 1 << 19;
  if (!is_packed(source) || !has_slack(source, 1) || !fits_32_bits || count < BLOCK) return 0;
  const __m256i by_channel = _mm256_broadcastsi128_si256(_mm_setr_epi8(
      0, step, 8, 8 + step, 1, 1 + step, 9, 9 + step, 2, 2 + step, 10, 10 + step, 0, 0, 0, 0));
  const uintptr_t next_row = (uintptr_t)plane.start + (uintptr_t)(rows_ahead * plane.row_stride);
  const int32_t one = 1 << BLEND_BITS;
  for (ptrdiff_t next = 0; next < count; next += BLOCK) {
    ptrdiff_t start = next + BLOCK > count ? count - BLOCK : next;
    Block xs = positions_at(x, row, start, width), ys = positions_at(y, row, start, height);
    if (_mm256_movemask_epi8((__m256i)(ys >> BLEND_BITS >= height - 2))) return 0; /* No slack. */
    int32_t offsets[BLOCK];
    *(Block *)offsets = (ys >> BLEND_BITS) * (int32_t)plane.row_stride + (xs >> BLEND_BITS) * step;
    for (int at = 0; at < BLOCK; at += 2) {
      __builtin_prefetch((const void *)(next_row + (uintptr_t)offsets[at]));
      __builtin_prefetch((const void *)(next_row + (uintptr_t)(offsets[at] + plane.row_stride)));
    }
    Block right = xs & (one - 1), below = ys & (one - 1), upper[3], lower[3], pixels = {0};
    __m256i weights = (__m256i)((one - right) | right << 16);
    blend_pairs(plane.start, offsets, by_channel, weights, upper);
    blend_pairs(plane.start + plane.row_stride, offsets, by_channel, weights, lower);
    for (int channel = 0; channel < 3; channel++) {
      Block sums = upper[channel] * one + (lower[channel] - upper[channel]) * below + HALF_LEVEL;
      pixels |= sums >> (2 * BLEND_BITS) << (8 * channel);
    }
    *(Block *)(sampled + start) = pixels;
  }
  return 1;
}
#else
#define sample NULL
#endif
