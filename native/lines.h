/* The arithmetic of docs/inputs.md, one line of pixels at a time. */
#ifndef LITEMIRROR_LINES_H
#define LITEMIRROR_LINES_H

#include <stddef.h>
#include <stdint.h>

/* Three channels, with the first in the lowest byte. The highest byte is undefined. */
typedef uint32_t Pixel;

/* A line that is mixed has room for a whole number of blocks of so many pixels. */
#define BLOCK 8
#define BLEND_BITS 11
#define WINDOW_BITS 22

typedef struct {
  uint8_t *start;
  ptrdiff_t row_stride, column_stride;
} Plane;

/* The level of black, and a matrix's factors in 65536ths. */
typedef struct {
  int black, luma, red_from_v, green_from_u, green_from_v, blue_from_u;
} YuvFactors;

/* A stored picture. In YUV, the last two planes have half its size. */
typedef struct {
  Plane planes[3];
  int width, height, is_yuv, is_grey;
  YuvFactors yuv;
  int grey[3];
} Source;

/* Four weights in halves of 16 bits, which AVX2 multiplies four times as fast. */
#define LOW_BITS 11
typedef struct {
  int16_t high[4], low[4];
} SplitWeights;

/* New pixel i is the weighted sum of `taps` old ones from `firsts[i]` on. `split` has the same
   weights, and zeros up to a multiple of four, so a line needs room for three more pixels. */
typedef struct {
  const int32_t *firsts, *weights;
  int count, taps;
  const SplitWeights *split;
} Windows;

/* The pixels before and after some positions on one axis, and the weights of those after. */
typedef struct {
  int32_t *sides[2], *weights;
} Neighbours;

typedef struct {
  const char *name;
  /* Columns `start` to `end` of a row, at those places in `line`. `start` is even. */
  void (*read)(const Source *, int row, int start, int end, Pixel *line);
  void (*resize)(const Pixel *line, const Windows *, Pixel *resized);
  void (*mix)(Pixel *const *lines, const int32_t *weights, int taps, int count, Pixel *mixed);
  /* For the fixed-point positions `offset + steps[i]`, on an axis of `size` pixels. */
  void (*locate)(const int32_t *steps, int32_t offset, int size, int count, const Neighbours *);
  void (*gather)(const Source *, const int32_t *xs, const int32_t *ys, int count, Pixel *line);
  void (*blend)(Pixel *const *corners, const int32_t *right, const int32_t *below, int count,
                Pixel *blended);
  void (*write)(const Pixel *line, int channel, int count, uint8_t *levels, ptrdiff_t stride);
} Routines;

/* lines.c is compiled once for each. */
extern const Routines base_routines, avx2_routines;

#endif
