#include "pictures.h"

#include <stdlib.h>
#include <string.h>

static uint8_t *row_of(const Planes *planes, int channel, int row) {
  return planes->first.start + channel * planes->channel_stride + row * planes->first.row_stride;
}

static void write_row(const Routines *routines, const Pixel *line, const Planes *planes, int row) {
  for (int channel = 0; channel < planes->channels; channel++) {
    uint8_t *levels = row_of(planes, channel, row);
    routines->write(line, channel, planes->width, levels, planes->first.column_stride);
  }
}

static size_t whole_blocks(int pixels) { return ((size_t)pixels / BLOCK + 2) * BLOCK; }

static SplitWeights *split_weights(const Windows *windows) {
  size_t taps = (size_t)windows->taps, groups = (taps + 3) / 4, count = (size_t)windows->count;
  SplitWeights *split = calloc(count, groups * sizeof(SplitWeights));
  for (size_t at = 0; split && at < count; at++) {
    for (size_t tap = 0; tap < taps; tap++) {
      int32_t weight = windows->weights[at * taps + tap];
      split[at * groups + tap / 4].high[tap % 4] = (int16_t)(weight >> LOW_BITS);
      split[at * groups + tap / 4].low[tap % 4] = (int16_t)(weight & ((1 << LOW_BITS) - 1));
    }
  }
  return split;
}

/* The upright picture's width is resized first. If it lies on its side, that is `across`. */
int resize_picture(const Routines *routines, const Source *source, const Windows *along,
                   const Windows *across, int is_along_first, const Planes *resized) {
  int start = along->firsts[0] / 2 * 2, end = along->firsts[along->count - 1] + along->taps;
  int taps = across->taps, mixed_count = is_along_first ? along->count : end;
  size_t room = whole_blocks(end > along->count ? end : along->count);
  size_t kept_room = whole_blocks(mixed_count);
  Pixel *old_line = calloc(2 * room, sizeof(Pixel));
  Pixel *recent = calloc((size_t)taps, kept_room * sizeof(Pixel));
  Pixel **lines = calloc((size_t)taps, sizeof(Pixel *));
  SplitWeights *split = split_weights(along);
  const Windows windows = {along->firsts, along->weights, along->count, along->taps, split};
  int has_memory = old_line && recent && lines && split;

  for (int row = 0, unread = 0; has_memory && row < across->count; row++) {
    Pixel *new_line = old_line + room;
    for (int tap = 0; tap < taps; tap++) {
      int old_row = across->firsts[row] + tap;
      lines[tap] = recent + (size_t)(old_row % taps) * kept_room;
      if (old_row < unread) continue;
      routines->read(source, old_row, start, end, is_along_first ? old_line : lines[tap]);
      if (is_along_first) routines->resize(old_line, &windows, lines[tap]);
      unread = old_row + 1;
    }
    const int32_t *weights = across->weights + (ptrdiff_t)row * taps;
    routines->mix(lines, weights, taps, mixed_count, is_along_first ? new_line : old_line);
    if (!is_along_first) routines->resize(old_line, &windows, new_line);
    write_row(routines, new_line, resized, row);
  }
  free(old_line);
  free(recent);
  free(lines);
  free(split);
  return has_memory;
}

/* Colours the neighbours on one `side` of their positions that lie beyond the axis. */
static void fill_beyond(Positions positions, int row, int side, int size, int count, Pixel color,
                        Pixel *restrict line) {
  int32_t offset = positions.of_rows[row] + (side << BLEND_BITS);
  for (int at = 0; at < count; at++) {
    uint32_t index = (uint32_t)((offset + positions.of_columns[at]) >> BLEND_BITS);
    line[at] = index >= (uint32_t)size ? color : line[at];
  }
}

int sample_picture(const Routines *routines, const Source *source, Positions x, Positions y,
                   int outside, const Planes *sampled) {
  int count = sampled->width;
  size_t room = (size_t)count;
  int32_t *numbers = calloc(6 * room, sizeof(int32_t));
  Pixel *pixels = calloc(5 * room, sizeof(Pixel));
  int has_memory = numbers && pixels;

  for (int row = 0; has_memory && row < sampled->height; row++) {
    Neighbours xs = {{numbers, numbers + room}, numbers + 2 * room};
    Neighbours ys = {{numbers + 3 * room, numbers + 4 * room}, numbers + 5 * room};
    Pixel *corners[4] = {pixels, pixels + room, pixels + 2 * room, pixels + 3 * room};
    routines->locate(x.of_columns, x.of_rows[row], source->width, count, &xs);
    routines->locate(y.of_columns, y.of_rows[row], source->height, count, &ys);
    for (int corner = 0; corner < 4; corner++) {
      int right = corner % 2, below = corner / 2;
      routines->gather(source, xs.sides[right], ys.sides[below], count, corners[corner]);
      if (outside < 0) continue;
      fill_beyond(x, row, right, source->width, count, (Pixel)outside, corners[corner]);
      fill_beyond(y, row, below, source->height, count, (Pixel)outside, corners[corner]);
    }
    routines->blend(corners, xs.weights, ys.weights, count, pixels + 4 * room);
    write_row(routines, pixels + 4 * room, sampled, row);
  }
  free(numbers);
  free(pixels);
  return has_memory;
}

static inline void look_up_sized(Planes levels, const uint8_t *tables, ptrdiff_t size,
                                 Planes values) {
  for (int row = 0; row < levels.height; row++) {
    for (int channel = 0; channel < levels.channels; channel++) {
      const uint8_t *table = tables + 256 * size * channel, *line = row_of(&levels, channel, row);
      uint8_t *found = row_of(&values, channel, row);
#pragma GCC unroll 8
      for (int at = 0; at < levels.width; at++) {
        const uint8_t *value = table + line[at * levels.first.column_stride] * size;
        memcpy(found + at * values.first.column_stride, value, (size_t)size);
      }
    }
  }
}

/* With a constant size, a copy is one instruction. */
void look_up(const Planes *levels, const uint8_t *tables, ptrdiff_t size, const Planes *values) {
  if (size == 1) {
    look_up_sized(*levels, tables, 1, *values);
  } else if (size == 4) {
    look_up_sized(*levels, tables, 4, *values);
  } else {
    look_up_sized(*levels, tables, size, *values);
  }
}
