/* Most loops are left to the compiler's vectorizer. Intrinsics serve only where that fails. */
#include "lines.h"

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

/* From stored pixels to RGB, and then perhaps to grey in the first channel. */
static void convert(const Source *source, int count, Pixel *line) {
  const YuvFactors f = source->yuv;
  for (int at = 0, end = source->is_yuv ? count : 0; at < end; at++) {
    int32_t luma = (channel_of(line[at], 0) - f.black) * f.luma + 32768;
    int32_t u = channel_of(line[at], 1) - 128, v = channel_of(line[at], 2) - 128;
    line[at] = pixel_of(clamped((luma + v * f.red_from_v) >> 16, 255),
                        clamped((luma + u * f.green_from_u + v * f.green_from_v) >> 16, 255),
                        clamped((luma + u * f.blue_from_u) >> 16, 255));
  }
  const int32_t first = source->grey[0], second = source->grey[1], third = source->grey[2];
  for (int at = 0, end = source->is_grey ? count : 0; at < end; at++) {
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

/* Whether each pixel's three bytes follow one another. */
static int is_interleaved(const Source *source) {
  const Plane *first = &source->planes[0];
  for (int at = 1; at < 3; at++) {
    const Plane *plane = &source->planes[at];
    if (plane->start != first->start + at || plane->row_stride != first->row_stride ||
        plane->column_stride != first->column_stride)
      return 0;
  }
  return !source->is_yuv;
}

/* The functions that read a run of pixels return their number, and may leave the last few. */
static inline int read_yuv(const uint8_t *restrict y, const uint8_t *restrict u,
                           const uint8_t *restrict v, int step, int count, Pixel *restrict line) {
  int at = 0;
#if defined(__AVX2__)
  const __m128i spread = step == 1 ? _mm_setr_epi8(0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7)
                                   : _mm_setr_epi8(0, 0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12, 12,
                                                   14, 14);
  for (; at + 32 <= count; at += 16) {
    __m128i ys = _mm_loadu_si128((const __m128i *)(y + at));
    __m128i us = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)(u + at / 2 * step)), spread);
    __m128i vs = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)(v + at / 2 * step)), spread);
    __m128i yus[2] = {_mm_unpacklo_epi8(ys, us), _mm_unpackhi_epi8(ys, us)};
    __m128i vvs[2] = {_mm_unpacklo_epi8(vs, vs), _mm_unpackhi_epi8(vs, vs)};
    __m128i *pixels = (__m128i *)(line + at);
    for (int half = 0; half < 2; half++) {
      _mm_storeu_si128(pixels + 2 * half, _mm_unpacklo_epi16(yus[half], vvs[half]));
      _mm_storeu_si128(pixels + 2 * half + 1, _mm_unpackhi_epi16(yus[half], vvs[half]));
    }
  }
#endif
  for (ptrdiff_t pair = at / 2; pair < count / 2; pair++) {
    Pixel chroma = pixel_of(0, u[pair * step], v[pair * step]);
    line[2 * pair] = y[2 * pair] | chroma;
    line[2 * pair + 1] = y[2 * pair + 1] | chroma;
  }
  return count / 2 * 2;
}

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
  if (is_interleaved(source) && step == 3) return read_packed(first, 3, count, line);
  if (is_interleaved(source) && step == 4) return read_packed(first, 4, count, line);
  if (planes[0].column_stride != 1 || planes[2].column_stride != step) return 0;
  int half = source->is_yuv;
  const uint8_t *second = address(&planes[1], start >> half, row >> half);
  const uint8_t *third = address(&planes[2], start >> half, row >> half);
  if (half && step == 1) return read_yuv(first, second, third, 1, count, line);
  if (half && step == 2) return read_yuv(first, second, third, 2, count, line);
  if (half || step != 1) return 0;
  for (int at = 0; at < count; at++) line[at] = pixel_of(first[at], second[at], third[at]);
  return count;
}

static void read_line(const Source *source, int row, int start, int end, Pixel *line) {
  int done = read_run(source, row, start, end - start, line + start);
  for (int x = start + done; x < end; x++) line[x] = pixel_at(source, x, row, source->is_yuv);
  convert(source, end - start, line + start);
}

#if defined(__AVX2__)
/* Four taps at a time. The sums are red twice, green twice, and in the upper half blue twice. */
static inline Pixel weighted_sum(const Pixel *pixels, const Windows *windows, ptrdiff_t at) {
  const __m256i places = _mm256_setr_epi16(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  const __m256i by_channel = _mm256_or_si256(places, _mm256_set1_epi16(INT16_MIN)); /* Widens. */
  const int groups = (windows->taps + 3) / 4;
  const SplitWeights *weights = windows->split + at * groups;
  __m256i high = _mm256_setzero_si256(), low = high;
  for (int group = 0; group < groups; group++) {
    __m128i four = _mm_loadu_si128((const __m128i *)pixels + group);
    __m256i levels = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(four), by_channel);
    __m256i highs = _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)weights[group].high));
    __m256i lows = _mm256_broadcastq_epi64(_mm_loadl_epi64((const __m128i *)weights[group].low));
    high = _mm256_add_epi32(high, _mm256_madd_epi16(levels, highs));
    low = _mm256_add_epi32(low, _mm256_madd_epi16(levels, lows));
  }
  __m256i pairs = _mm256_add_epi32(_mm256_slli_epi32(high, LOW_BITS), low);
  __m128i sums = _mm_hadd_epi32(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
  sums = _mm_srai_epi32(_mm_add_epi32(sums, _mm_set1_epi32(HALF_LEVEL)), WINDOW_BITS);
  sums = _mm_packs_epi32(sums, sums);
  return (Pixel)_mm_cvtsi128_si32(_mm_packus_epi16(sums, sums));
}
#elif defined(__aarch64__)
static inline Pixel weighted_sum(const Pixel *pixels, const Windows *windows, ptrdiff_t at) {
  const int32_t *weights = windows->weights + at * windows->taps;
  int32x4_t sums = vdupq_n_s32(HALF_LEVEL);
  for (int tap = 0; tap < windows->taps; tap++) {
    uint16x8_t levels = vmovl_u8(vreinterpret_u8_u32(vld1_dup_u32(pixels + tap)));
    sums = vmlaq_n_s32(sums, vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(levels))), weights[tap]);
  }
  uint16x4_t levels = vqmovun_s32(vshrq_n_s32(sums, WINDOW_BITS));
  return vget_lane_u32(vreinterpret_u32_u8(vqmovn_u16(vcombine_u16(levels, levels))), 0);
}
#else
static inline Pixel weighted_sum(const Pixel *pixels, const Windows *windows, ptrdiff_t at) {
  const int32_t *weights = windows->weights + at * windows->taps;
  int32_t sums[3] = {HALF_LEVEL, HALF_LEVEL, HALF_LEVEL};
  for (int channel = 0; channel < 3; channel++) {
    for (int tap = 0; tap < windows->taps; tap++)
      sums[channel] += weights[tap] * channel_of(pixels[tap], channel);
    sums[channel] = clamped(sums[channel] >> WINDOW_BITS, 255);
  }
  return pixel_of(sums[0], sums[1], sums[2]);
}
#endif

static void resize_line(const Pixel *line, const Windows *windows, Pixel *restrict resized) {
  const Windows own = *windows;
  for (ptrdiff_t at = 0; at < own.count; at++)
    resized[at] = weighted_sum(line + own.firsts[at], &own, at);
}

typedef int32_t Block __attribute__((vector_size(BLOCK * sizeof(Pixel)), aligned(4), may_alias));

/* A block at a time, so that its sums stay in registers through all the taps. */
static void mix_lines(Pixel *const *lines, const int32_t *weights, int taps, int count,
                      Pixel *mixed) {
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
                                 int count, Pixel *restrict line) {
  if (is_interleaved(&source)) {
#pragma GCC unroll 4
    for (int at = 0; at < count; at++) {
      const uint8_t *bytes = address(&source.planes[0], xs[at], ys[at * y_step]);
      line[at] = (Pixel)(uint16_t)(bytes[0] | bytes[1] << 8) | (Pixel)bytes[2] << 16;
    }
  } else if (source.is_yuv) {
    for (int at = 0; at < count; at++) line[at] = pixel_at(&source, xs[at], ys[at * y_step], 1);
  } else {
    for (int at = 0; at < count; at++) line[at] = pixel_at(&source, xs[at], ys[at * y_step], 0);
  }
}

static void gather(const Source *source, const int32_t *xs, const int32_t *ys, int count,
                   Pixel *line) {
  int32_t differences = 0;
  for (int at = 0; at < count; at++) differences |= ys[at] ^ ys[0];
  if (differences) {
    gather_stored(*source, xs, ys, 1, count, line);
  } else {
    gather_stored(*source, xs, ys, 0, count, line);
  }
  convert(source, count, line);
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
                          uint8_t *restrict levels, ptrdiff_t stride) {
  if (stride == 1) {
    for (int at = 0; at < count; at++) levels[at] = (uint8_t)channel_of(line[at], channel);
  } else {
    for (int at = 0; at < count; at++) levels[at * stride] = (uint8_t)channel_of(line[at], channel);
  }
}

const Routines ROUTINES = {
    INSTRUCTIONS, read_line, resize_line, mix_lines, locate, gather, blend, write_channel,
};
