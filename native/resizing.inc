/* Part of lines.c: the weighted sums of antialiasing, along lines and across them. */

#if defined(__AVX2__)
/* Eight sums, in the two parts that the halves of their weights give. */
typedef struct {
  __m256i high, low;
} Sums;

static inline Sums no_sums(void) {
  return (Sums){_mm256_setzero_si256(), _mm256_set1_epi32(HALF_LEVEL)};
}

static inline __m256i repeated(const int16_t *pair) {
  int32_t both;
  memcpy(&both, pair, sizeof(both));
  return _mm256_set1_epi32(both);
}

/* Each 32 bits of `levels` hold the levels of two taps. */
static inline void add_taps(Sums *sums, __m256i levels, const SplitWeights *weights) {
  __m256i high = repeated(weights->high), low = repeated(weights->low);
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
