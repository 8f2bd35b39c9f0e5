"""The arithmetic of docs/spec/pictures.md, one pixel at a time, as app code would write it.

A picture is a width, a height and a function from x and y to a tuple of channels.
"""

import functools
import math
from collections import namedtuple

import numpy as np

Picture = namedtuple("Picture", "w h at")

FULL_RANGE = 0, 65536, 91881, 22554, 46802, 116130
VIDEO_RANGE = 16, 76309, 104597, 25675, 53279, 132201


def nearest(value):
    return math.floor(value + 0.5)


def clamp(value, low, high):
    return max(low, min(value, high))


def from_array(array):
    rows = array.tolist()
    return Picture(array.shape[1], array.shape[0], lambda x, y: tuple(rows[y][x]))


def to_array(picture):
    return np.uint8([[picture.at(x, y) for x in range(picture.w)] for y in range(picture.h)])


def yuv(planes, w, h, y_row_stride, uv_row_stride, uv_pixel_stride, video_range):
    black, luma, rv, gu, gv, bu = VIDEO_RANGE if video_range else FULL_RANGE

    def at(x, y):
        chroma = (y >> 1) * uv_row_stride + (x >> 1) * uv_pixel_stride
        base = luma * (planes[0][y * y_row_stride + x] - black) + 32768
        u, v = planes[1][chroma] - 128, planes[2][chroma] - 128
        sums = base + rv * v, base - gu * u - gv * v, base + bu * u
        return tuple(clamp(total >> 16, 0, 255) for total in sums)

    return Picture(w, h, at)


def upright(stored, rotation, mirrored):
    w, h = stored.w, stored.h
    width, height = (h, w) if rotation in (90, 270) else (w, h)

    def at(x, y):
        if mirrored:
            x = width - 1 - x
        places = {0: (x, y), 90: (y, h - 1 - x), 180: (w - 1 - x, h - 1 - y), 270: (w - 1 - y, x)}
        return stored.at(*places[rotation])

    return Picture(width, height, at)


def blend(p, x0, x1, fx, y0, y1, fy):
    channels = []
    for a, b, c, d in zip(p(x0, y0), p(x1, y0), p(x0, y1), p(x1, y1), strict=True):
        top = a * (2048 - fx) + b * fx
        bottom = c * (2048 - fx) + d * fx
        channels.append((top * (2048 - fy) + bottom * fy + 2**21) >> 22)
    return tuple(channels)


def crop(source, center_x, center_y, width, height, angle, pad_color):
    columns, rows = max(1, nearest(width)), max(1, nearest(height))
    cos = nearest(math.cos(angle * (math.pi / 180)) * 2**24) / 2**24
    sin = nearest(math.sin(angle * (math.pi / 180)) * 2**24) / 2**24

    def p(x, y):
        return source.at(x, y) if 0 <= x < source.w and 0 <= y < source.h else pad_color

    def at(i, j):
        u = (i + 0.5) * (width / columns) - width / 2
        v = (j + 0.5) * (height / rows) - height / 2
        x = nearest(u * cos * 2048) + nearest((center_x - 0.5 - v * sin) * 2048)
        y = nearest(u * sin * 2048) + nearest((center_y - 0.5 + v * cos) * 2048)
        return blend(p, x >> 11, (x >> 11) + 1, x & 2047, y >> 11, (y >> 11) + 1, y & 2047)

    return Picture(columns, rows, functools.cache(at))


def grey(pixel):
    return ((19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16,)


def four_pixel_taps(n, m, p, q):
    taps = []
    for i in range(m):
        position = clamp((n - 1) * q + (2 * i + 1 - m) * p, 0, (n - 1) * 2 * q)
        x0 = position // (2 * q)
        taps.append((x0, min(x0 + 1, n - 1), (position % (2 * q) * 2048 + q) // (2 * q)))
    return taps


def start_and_step(n, m, p, q):
    start = np.float32((n * q - m * p) / (2 * q))
    end = np.float32((n * q + m * p) / (2 * q))
    return float(start), float(end - start) / m


def nearest_taps(n, m, p, q):
    start, step = start_and_step(n, m, p, q)
    taps, total = [], start + step * 0.5
    for _ in range(m):
        taps.append({math.floor(total): 2**22})
        total += step
    return taps


def antialiased_taps(n, m, p, q):
    start, step = start_and_step(n, m, p, q)
    support, taps = max(step, 1), []
    for i in range(m):
        centre = start + (i + 0.5) * step
        xs = range(max(0, nearest(centre - support)), min(n, nearest(centre + support)))
        t = {x: max(0, 1 - abs((x - centre + 0.5) * (1 / support))) for x in xs}
        taps.append({x: nearest(t[x] / sum(t.values()) * 2**22) for x in xs})
    return taps


def weighted(weights, pixel):
    sums = sum(weight * np.array(pixel(x)) for x, weight in weights.items())
    return tuple(min(255, (total + 2**21) >> 22) for total in sums.tolist())


def tensor_pixels(picture, size, resize, filter, antialias, pad_color, is_grey=False):
    """Steps 3 and 4, as an array by row, column and channel."""
    (w, h, at), (big_w, big_h) = picture, size
    if is_grey:
        at, pad_color = (lambda x, y: grey(picture.at(x, y))), grey(pad_color)
    mx, my = size
    if resize == "pad" and w * big_h >= h * big_w:
        my = max(1, round(h * big_w / w))
    elif resize == "pad":
        mx = max(1, round(w * big_h / h))
    across, down = (w, mx, w, mx), (h, my, h, my)
    if resize == "crop":
        step = (w, big_w) if w * big_h <= h * big_w else (h, big_h)
        across, down = (w, mx, *step), (h, my, *step)

    if filter == "bilinear" and not antialias:
        xs, ys = four_pixel_taps(*across), four_pixel_taps(*down)

        def resized(i, j):
            return blend(at, *xs[i], *ys[j])
    else:
        taps = nearest_taps if filter == "nearest" else antialiased_taps
        xs, ys = taps(*across), taps(*down)
        narrow = functools.cache(lambda i, y: weighted(xs[i], lambda x: at(x, y)))

        def resized(i, j):
            return weighted(ys[j], lambda y: narrow(i, y))

    def padded(x, y):
        i, j = x - (big_w - mx) // 2, y - (big_h - my) // 2
        return resized(i, j) if 0 <= i < mx and 0 <= j < my else pad_color

    return to_array(Picture(big_w, big_h, padded))
