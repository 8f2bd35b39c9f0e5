/* Most loops are left to the compiler's vectorizer. Intrinsics serve only where that fails. */
#include "lines.h"

#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
#define INSTRUCTIONS "AVX2"
#elif defined(__aarch64__)
#include <arm_neon.h>
#define INSTRUCTIONS "NEON"
#else
#define INSTRUCTIONS "plain C"
#endif

#define HALF_LEVEL (1 << (WINDOW_BITS - 1))

static inline int32_t channel_of(Pixel pixel, int channel) {
  return (int32_t)(pixel >> (8 * channel) & 0xFF);
}

static inline Pixel pixel_of(int32_t first, int32_t second, int32_t third) {
  return (Pixel)(first | second << 8 | third << 16);
}

static inline int32_t clamped(int32_t value, int32_t most) {
  value = value < 0 ? 0 : value;
  return value > most ? most : value;
}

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

/* With `half`, the last two planes have half the size. */
static inline Pixel pixel_at(const Source *source, int x, int y, int half) {
  const Plane *planes = source->planes;
  return pixel_of(*address(&planes[0], x, y), *address(&planes[1], x >> half, y >> half),
                  *address(&planes[2], x >> half, y >> half));
}

typedef int32_t Block __attribute__((vector_size(BLOCK * sizeof(Pixel)), aligned(4), may_alias));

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

/* It reads one byte more than the pixel has. */
static inline Pixel pixel_from(const uint8_t *bytes) {
  Pixel pixel;
  memcpy(&pixel, bytes, sizeof(pixel));
  return pixel;
}

#if defined(__AVX2__)
/* Eight sums, in the two parts that the halves of their weights give. */
typedef struct {
  __m256i high, low;
} Sums;

static inline Sums no_sums(void) {
  return (Sums){_mm256_setzero_si256(), _mm256_set1_epi32(HALF_LEVEL)};
}

/* Each 32 bits of `levels` hold the levels of two taps. */
static inline void add_taps(Sums *sums, __m256i levels, const SplitWeights *weights) {
  __m256i high = _mm256_broadcastd_epi32(_mm_loadu_si32(weights->high));
  __m256i low = _mm256_broadcastd_epi32(_mm_loadu_si32(weights->low));
  sums->high = _mm256_add_epi32(sums->high, _mm256_madd_epi16(levels, high));
  sums->low = _mm256_add_epi32(sums->low, _mm256_madd_epi16(levels, low));
}

static inline __m256i rounded(Sums sums) {
  __m256i whole = _mm256_add_epi32(_mm256_slli_epi32(sums.high, LOW_BITS), sums.low);
  return _mm256_srai_epi32(whole, WINDOW_BITS);
}

/* Each half of a register holds four taps of one line. */
static void resize_lines(const uint8_t *const *lines, int step, const Windows *given,
                         Pixel *const *resized) {
  const Windows windows = *given;
  const ptrdiff_t pairs = split_pairs(&windows);
  /* These pick each channel of two pixels. The highest bit zeroes the byte after each. */
  const __m128i places = _mm_setr_epi16(0, step, 1, step + 1, 2, step + 2, 2, step + 2);
  const __m256i first_pair = _mm256_broadcastsi128_si256(places) | _mm256_set1_epi16(INT16_MIN);
  const __m256i second_pair = _mm256_add_epi16(first_pair, _mm256_set1_epi16(2 * step));
  const uint8_t *const starts[LINES] = {lines[0], lines[1], lines[2], lines[3]};
  for (ptrdiff_t at = 0; at < windows.count; at++) {
    const SplitWeights *weights = windows.split + at * pairs;
    ptrdiff_t offset = (ptrdiff_t)windows.firsts[at] * step;
    Sums sums[2] = {no_sums(), no_sums()};
    for (ptrdiff_t pair = 0; pair < pairs; pair += 2, offset += 4 * step) {
      for (int half = 0; half < 2; half++) {
        __m256i taps = _mm256_loadu2_m128i((const __m128i *)(starts[half + 2] + offset),
                                           (const __m128i *)(starts[half] + offset));
        add_taps(&sums[half], _mm256_shuffle_epi8(taps, first_pair), weights + pair);
        add_taps(&sums[half], _mm256_shuffle_epi8(taps, second_pair), weights + pair + 1);
      }
    }
    __m256i levels = _mm256_packs_epi32(rounded(sums[0]), rounded(sums[1]));
    __m256i pixels = _mm256_packus_epi16(levels, levels);
    resized[0][at] = (Pixel)_mm256_extract_epi32(pixels, 0);
    resized[1][at] = (Pixel)_mm256_extract_epi32(pixels, 1);
    resized[2][at] = (Pixel)_mm256_extract_epi32(pixels, 4);
    resized[3][at] = (Pixel)_mm256_extract_epi32(pixels, 5);
  }
}

/* A block at a time, so that its sums stay in registers through all the taps. */
static void mix_lines(Pixel *const *lines, const Windows *windows, int row, int count,
                      Pixel *restrict mixed) {
  const SplitWeights *weights = windows->split + row * split_pairs(windows);
  const ptrdiff_t pairs = (windows->taps + 1) / 2;
  const __m256i low_bytes = _mm256_set1_epi16(0xFF);
  const __m256i by_pixel = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 4, 8, 8, 1, 5, 9, 9, 2, 6, 10, 10, 3, 7, 11, 11));
  for (ptrdiff_t start = 0; start < count; start += BLOCK) {
    Sums sums[3] = {no_sums(), no_sums(), no_sums()};
    for (ptrdiff_t pair = 0; pair < pairs; pair++) {
      __m256i upper = _mm256_loadu_si256((const __m256i *)(lines[2 * pair] + start));
      __m256i lower = _mm256_loadu_si256((const __m256i *)(lines[2 * pair + 1] + start));
      __m256i first_two = _mm256_blend_epi16(upper, _mm256_slli_si256(lower, 2), 0xAA);
      __m256i last_two = _mm256_blend_epi16(_mm256_srli_si256(upper, 2), lower, 0xAA);
      add_taps(&sums[0], first_two & low_bytes, weights + pair);
      add_taps(&sums[1], _mm256_srli_epi16(first_two, 8), weights + pair);
      add_taps(&sums[2], last_two & low_bytes, weights + pair);
    }
    __m256i third = rounded(sums[2]);
    __m256i levels = _mm256_packus_epi16(_mm256_packs_epi32(rounded(sums[0]), rounded(sums[1])),
                                         _mm256_packs_epi32(third, third));
    _mm256_storeu_si256((__m256i *)(mixed + start), _mm256_shuffle_epi8(levels, by_pixel));
  }
}
#else
#if defined(__aarch64__)
static inline Pixel weighted_sum(const uint8_t *bytes, int step, const int32_t *weights, int taps) {
  int32x4_t sums = vdupq_n_s32(HALF_LEVEL);
  for (ptrdiff_t tap = 0; tap < taps; tap++) {
    uint16x8_t levels = vmovl_u8(vreinterpret_u8_u32(vdup_n_u32(pixel_from(bytes + tap * step))));
    sums = vmlaq_n_s32(sums, vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(levels))), weights[tap]);
  }
  uint16x4_t levels = vqmovun_s32(vshrq_n_s32(sums, WINDOW_BITS));
  return vget_lane_u32(vreinterpret_u32_u8(vqmovn_u16(vcombine_u16(levels, levels))), 0);
}
#else
static inline Pixel weighted_sum(const uint8_t *bytes, int step, const int32_t *weights, int taps) {
  int32_t sums[3] = {HALF_LEVEL, HALF_LEVEL, HALF_LEVEL};
  for (int channel = 0; channel < 3; channel++) {
    for (ptrdiff_t tap = 0; tap < taps; tap++)
      sums[channel] += weights[tap] * bytes[tap * step + channel];
    sums[channel] = clamped(sums[channel] >> WINDOW_BITS, 255);
  }
  return pixel_of(sums[0], sums[1], sums[2]);
}
#endif

static void resize_lines(const uint8_t *const *lines, int step, const Windows *given,
                         Pixel *const *resized) {
  const Windows windows = *given;
  for (ptrdiff_t at = 0; at < windows.count; at++) {
    const int32_t *weights = windows.weights + at * windows.taps;
    ptrdiff_t offset = (ptrdiff_t)windows.firsts[at] * step;
    for (int line = 0; line < LINES; line++)
      resized[line][at] = weighted_sum(lines[line] + offset, step, weights, windows.taps);
  }
}

/* A block at a time, so that its sums stay in registers through all the taps. */
static void mix_lines(Pixel *const *lines, const Windows *windows, int row, int count,
                      Pixel *mixed) {
  const int taps = windows->taps;
  const int32_t *weights = windows->weights + (ptrdiff_t)row * taps;
  for (ptrdiff_t start = 0; start < count; start += BLOCK) {
    const Block halves = (Block){0} + HALF_LEVEL;
    Block sums[3] = {halves, halves, halves}, pixels = {0};
    for (int tap = 0; tap < taps; tap++) {
      Block block = *(const Block *)(lines[tap] + start);
      for (int channel = 0; channel < 3; channel++)
        sums[channel] += weights[tap] * (block >> (8 * channel) & 0xFF);
    }
    for (int channel = 0; channel < 3; channel++) {
      Block levels = sums[channel] >> WINDOW_BITS;
      Block is_negative = levels >> 31, is_too_high = (255 - levels) >> 31;
      pixels |= ((levels | is_too_high) & ~is_negative & 0xFF) << (8 * channel);
    }
    *(Block *)(mixed + start) = pixels;
  }
}
#endif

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
__attribute__((always_inline))
static inline void gather_stored(Source source, const int32_t *xs, const int32_t *ys, int y_step,
                                 int bottom, int count, ptrdiff_t ahead, Pixel *restrict line) {
  const int first_y = ys[0];
  if (has_slack(&source, bottom)) {
#pragma GCC unroll 4
    for (ptrdiff_t at = 0; at < count; at++) {
      const uint8_t *bytes = address(&source.planes[0], xs[at], y_step ? ys[at] : first_y);
      __builtin_prefetch((const void *)((uintptr_t)bytes + (uintptr_t)ahead));
      line[at] = pixel_from(bytes);
    }
  } else if (source.is_yuv) {
    for (ptrdiff_t at = 0; at < count; at++)
      line[at] = pixel_at(&source, xs[at], y_step ? ys[at] : first_y, 1);
  } else {
    for (ptrdiff_t at = 0; at < count; at++)
      line[at] = pixel_at(&source, xs[at], y_step ? ys[at] : first_y, 0);
  }
}

static void gather(const Source *source, const int32_t *xs, const int32_t *ys, int count,
                   ptrdiff_t ahead, Pixel *line) {
  int32_t top = ys[0], bottom = ys[0];
  for (int at = 0; at < count; at++) {
    top = ys[at] < top ? ys[at] : top;
    bottom = ys[at] > bottom ? ys[at] : bottom;
  }
  if (top == bottom) {
    gather_stored(*source, xs, ys, 0, bottom, count, ahead, line);
  } else {
    gather_stored(*source, xs, ys, 1, bottom, count, ahead, line);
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

static void write_channel(const Pixel *restrict line, int channel, int count,
                          uint8_t *restrict levels) {
  for (int at = 0; at < count; at++) levels[at] = (uint8_t)channel_of(line[at], channel);
}

const Routines ROUTINES = {
    INSTRUCTIONS, read_line, resize_lines, mix_lines, locate, gather, blend, write_channel,
};
