/* Part of lines.c: from stored pixels to a line of RGB or grey. */

static void yuv_to_rgb(YuvFactors f, int count, Pixel *line) {
  for (int at = 0; at < count; at++) {
    int32_t luma = (channel_of(line[at], 0) - f.black) * f.luma + 32768;
    int32_t u = channel_of(line[at], 1) - 128, v = channel_of(line[at], 2) - 128;
    line[at] = pixel_of(clamped((luma + v * f.red_from_v) >> 16, 255),
                        clamped((luma + u * f.green_from_u + v * f.green_from_v) >> 16, 255),
                        clamped((luma + u * f.blue_from_u) >> 16, 255));
  }
}

/* The grey is in the first channel. */
static void rgb_to_grey(const int *weights, int count, Pixel *line) {
  const int32_t first = weights[0], second = weights[1], third = weights[2];
  for (int at = 0; at < count; at++) {
    int32_t sum = first * channel_of(line[at], 0) + second * channel_of(line[at], 1) +
                  third * channel_of(line[at], 2);
    line[at] = (Pixel)(sum + 32768) >> 16;
  }
}

static inline const uint8_t *address(const Plane *plane, int x, int y) {
  return plane->start + y * plane->row_stride + x * plane->column_stride;
}

/* It reads one byte more than the pixel has. */
static inline Pixel pixel_from(const uint8_t *bytes) {
  Pixel pixel;
  memcpy(&pixel, bytes, sizeof(pixel));
  return pixel;
}

/* With `half`, the last two planes have half the size. */
static inline Pixel pixel_at(const Source *source, int x, int y, int half) {
  const Plane *planes = source->planes;
  return pixel_of(*address(&planes[0], x, y), *address(&planes[1], x >> half, y >> half),
                  *address(&planes[2], x >> half, y >> half));
}

/* The functions that read a run of pixels as RGB return their number, and may leave the last. */
#if defined(__AVX2__)
/* Eight levels of U or V, less 128. */
static inline Block chroma_at(const uint8_t *levels, int step) {
  __m128i bytes = _mm_loadu_si128((const __m128i *)levels);
  __m256i wide = step == 1 ? _mm256_cvtepu8_epi32(bytes) : _mm256_cvtepu16_epi32(bytes);
  return ((Block)wide & 0xFF) - 128;
}

/* One channel of 16 pixels, in 16 bits each and not yet clamped. */
static inline __m256i channel_from(Block even_luma, Block odd_luma, Block chroma) {
  __m256i even = _mm256_srli_epi32((__m256i)(even_luma + chroma), 16);
  return _mm256_blend_epi16(even, (__m256i)(odd_luma + chroma), 0xAA);
}

static inline int read_yuv(YuvFactors f, const uint8_t *y, const uint8_t *u, const uint8_t *v,
                           int step, int count, Pixel *line) {
  const int32_t base = 32768 - f.black * f.luma;
  int at = 0;
  for (; at + 32 <= count; at += 16) {
    Block pairs = (Block)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)(y + at)));
    Block even = (pairs & 0xFF) * f.luma + base, odd = (pairs >> 16) * f.luma + base;
    Block us = chroma_at(u + at / 2 * step, step), vs = chroma_at(v + at / 2 * step, step);
    __m256i red = channel_from(even, odd, vs * f.red_from_v);
    __m256i green = channel_from(even, odd, us * f.green_from_u + vs * f.green_from_v);
    __m256i blue = channel_from(even, odd, us * f.blue_from_u);
    __m256i reds_blues = _mm256_packus_epi16(red, blue), greens = _mm256_packus_epi16(green, green);
    __m256i first_two = _mm256_unpacklo_epi8(reds_blues, greens);
    __m256i last_two = _mm256_unpackhi_epi8(reds_blues, greens);
    __m128i *fours = (__m128i *)(line + at);
    _mm256_storeu2_m128i(fours + 2, fours, _mm256_unpacklo_epi16(first_two, last_two));
    _mm256_storeu2_m128i(fours + 3, fours + 1, _mm256_unpackhi_epi16(first_two, last_two));
  }
  return at;
}
#else
static inline int read_yuv(YuvFactors f, const uint8_t *restrict y, const uint8_t *restrict u,
                           const uint8_t *restrict v, int step, int count, Pixel *restrict line) {
  for (ptrdiff_t pair = 0; pair < count / 2; pair++) {
    Pixel chroma = pixel_of(0, u[pair * step], v[pair * step]);
    line[2 * pair] = y[2 * pair] | chroma;
    line[2 * pair + 1] = y[2 * pair + 1] | chroma;
  }
  yuv_to_rgb(f, count / 2 * 2, line);
  return count / 2 * 2;
}
#endif

static inline int read_packed(const uint8_t *restrict bytes, int step, int count,
                              Pixel *restrict line) {
  ptrdiff_t at = 0;
#if defined(__AVX2__)
  const __m128i spread = _mm_setr_epi8(0, 1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11);
  for (; at + 6 <= count; at += 4) {
    __m128i four = _mm_loadu_si128((const __m128i *)(bytes + at * step));
    _mm_storeu_si128((__m128i *)(line + at), step == 3 ? _mm_shuffle_epi8(four, spread) : four);
  }
#endif
  for (; at < count; at++)
    line[at] = pixel_of(bytes[at * step], bytes[at * step + 1], bytes[at * step + 2]);
  return count;
}

static int read_run(const Source *source, int row, int start, int count, Pixel *line) {
  const Plane *planes = source->planes;
  const uint8_t *first = address(&planes[0], start, row);
  ptrdiff_t step = planes[1].column_stride;
  if (source->is_interleaved && step == 3) return read_packed(first, 3, count, line);
  if (source->is_interleaved && step == 4) return read_packed(first, 4, count, line);
  if (planes[0].column_stride != 1 || planes[2].column_stride != step) return 0;
  int half = source->is_yuv;
  const uint8_t *second = address(&planes[1], start >> half, row >> half);
  const uint8_t *third = address(&planes[2], start >> half, row >> half);
  if (half && step == 1) return read_yuv(source->yuv, first, second, third, 1, count, line);
  if (half && step == 2) return read_yuv(source->yuv, first, second, third, 2, count, line);
  if (half || step != 1) return 0;
  for (int at = 0; at < count; at++) line[at] = pixel_of(first[at], second[at], third[at]);
  return count;
}

static void read_line(const Source *source, int row, int start, int end, Pixel *line) {
  int done = read_run(source, row, start, end - start, line + start);
  for (int x = start + done; x < end; x++) line[x] = pixel_at(source, x, row, source->is_yuv);
  if (source->is_yuv) yuv_to_rgb(source->yuv, end - start - done, line + start + done);
  if (source->is_grey) rgb_to_grey(source->grey, end - start, line + start);
}
