package litemirror

import kotlin.math.abs
import kotlin.math.floor

/** An axis of [from] pixels becomes one of [to], each of which spans [p] / [q] old pixels. */
internal data class AxisScale(val from: Int, val to: Int, val p: Int = from, val q: Int = to) {
    /** Where the new axis begins on the old one. Their centres coincide. */
    val start = (from.toLong() * q - to.toLong() * p) / (2.0 * q)
    val end = (from.toLong() * q + to.toLong() * p) / (2.0 * q)

    /** Pillow works with the ends rounded to floats. */
    val roundedStart = start.toFloat().toDouble()
    val roundedStep = (end.toFloat() - start.toFloat()).toDouble() / to
}

/** The weights that one new pixel gives to the old pixels from [first] on. */
private class Window(val first: Int, val weights: IntArray)

/** The windows of an axis, as runs among the [sources]: the old pixels that any of them reads. */
private class Taps(windows: List<Window>) {
    val sources = windows.flatMap { it.first..<it.first + it.weights.size }.distinct().toIntArray()
    val starts = IntArray(windows.size) { sources.binarySearch(windows[it].first) }
    val weights = Array(windows.size) { windows[it].weights }
}

/** Resizes frames of one size, the width first, with the same integer arithmetic as litemirror. */
internal class Resizer(
    val horizontal: AxisScale,
    val vertical: AxisScale,
    private val recipe: ImageRecipe,
) {
    private val isFourPixel = recipe.filter == ImageRecipe.Filter.BILINEAR && !recipe.antialias
    private val columns = Taps(windows(horizontal))
    private val rows = Taps(windows(vertical))
    private val ys = IntArray(columns.sources.size)
    private val pixels = IntArray(columns.sources.size)
    private val narrowed = Array(rows.sources.size) { IntArray(3 * horizontal.to) }
    private val levels = IntArray(3 * horizontal.to)

    /** Calls [use] with the number of each new row, and the red, green and blue of its pixels. */
    fun resize(frame: Frame, use: (Int, IntArray) -> Unit) {
        for (at in rows.sources.indices) {
            ys.fill(rows.sources[at])
            frame.read(columns.sources, ys, recipe.padColor, pixels)
            if (recipe.color == ImageRecipe.Color.GRAYSCALE) {
                for (x in pixels.indices) pixels[x] = grey(pixels[x])
            }
            if (isFourPixel) blendPairs(narrowed[at]) else averageWindows(narrowed[at])
        }
        for (y in rows.starts.indices) {
            levels.fill(HALF)
            rows.weights[y].forEachIndexed { tap, weight ->
                val row = narrowed[rows.starts[y] + tap]
                for (at in levels.indices) levels[at] += weight * row[at]
            }
            for (at in levels.indices) levels[at] = minOf(levels[at] shr BITS, 255)
            use(y, levels)
        }
    }

    /** The weights of each axis have half of the bits, so nothing is rounded between the two. */
    private fun blendPairs(row: IntArray) {
        for (x in columns.starts.indices) {
            val weights = columns.weights[x]
            val left = pixels[columns.starts[x]]
            val right = pixels[columns.starts[x] + weights.lastIndex]
            val share = 2048 - weights[0]
            row[3 * x] = channelOf(left, 0) * weights[0] + channelOf(right, 0) * share
            row[3 * x + 1] = channelOf(left, 1) * weights[0] + channelOf(right, 1) * share
            row[3 * x + 2] = channelOf(left, 2) * weights[0] + channelOf(right, 2) * share
        }
    }

    private fun averageWindows(row: IntArray) {
        for (x in columns.starts.indices) {
            var red = HALF
            var green = HALF
            var blue = HALF
            columns.weights[x].forEachIndexed { tap, weight ->
                val pixel = pixels[columns.starts[x] + tap]
                red += weight * channelOf(pixel, 0)
                green += weight * channelOf(pixel, 1)
                blue += weight * channelOf(pixel, 2)
            }
            row[3 * x] = minOf(red shr BITS, 255)
            row[3 * x + 1] = minOf(green shr BITS, 255)
            row[3 * x + 2] = minOf(blue shr BITS, 255)
        }
    }

    private fun windows(axis: AxisScale): List<Window> = when {
        isFourPixel -> List(axis.to) { pair(axis, it) }
        recipe.filter == ImageRecipe.Filter.BILINEAR -> List(axis.to) { triangle(axis, it) }
        else -> generateSequence(axis.roundedStart + axis.roundedStep * 0.5) { it + axis.roundedStep }
            .take(axis.to)
            .map { Window(minOf(it.toInt(), axis.from - 1), intArrayOf(1 shl BITS)) }
            .toList()
    }

    /** The two nearest pixels, weighted in 2048ths. */
    private fun pair(axis: AxisScale, index: Int): Window {
        val unit = 2L * axis.q
        val last = axis.from - 1L
        val position = (last * axis.q + (2L * index + 1 - axis.to) * axis.p).coerceIn(0, last * unit)
        val share = ((position % unit * 2048 + axis.q) / unit).toInt()
        val weights = if (share == 0) intArrayOf(2048) else intArrayOf(2048 - share, share)
        return Window((position / unit).toInt(), weights)
    }

    /** Pillow's bilinear filter, which widens to cover all the pixels that it shrinks. */
    private fun triangle(axis: AxisScale, index: Int): Window {
        val support = maxOf(axis.roundedStep, 1.0)
        val centre = axis.roundedStart + (index + 0.5) * axis.roundedStep
        val span = maxOf(0, nearest(centre - support))..<minOf(axis.from, nearest(centre + support))
        val heights = span.map { maxOf(0.0, 1 - abs((it - centre + 0.5) * (1 / support))) }
        val total = heights.sum()
        return Window(span.first, heights.map { nearest(it / total * (1 shl BITS)) }.toIntArray())
    }

    private companion object {
        const val BITS = 22
        const val HALF = 1 shl (BITS - 1)
    }
}

internal fun nearest(value: Double): Int = floor(value + 0.5).toInt()

/** The pixel with its luma in all three channels. */
internal fun grey(pixel: Int): Int {
    val sum = 19595 * channelOf(pixel, 0) + 38470 * channelOf(pixel, 1) + 7471 * channelOf(pixel, 2)
    return ((sum + 32768) shr 16) * 0x010101
}
