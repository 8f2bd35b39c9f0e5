package litemirror

import kotlin.math.abs
import kotlin.math.withSign

/**
 * Pillow's filters: it resizes the width, rounds to bytes, and then resizes the height. So rows are
 * resized before they are mixed with each other, and columns after.
 */
internal class TapWindowResizer(
    alongScale: AxisScale,
    acrossScale: AxisScale,
    private val linesAreColumns: Boolean,
    private val recipe: ImageRecipe,
) : Resizer {
    private val along = Taps(windows(alongScale, recipe))
    private val across = Taps(windows(acrossScale, recipe))
    private val oldLine = IntArray(along.sources.size)
    private val newLine = IntArray(along.windows.size)
    private val lineResizer = LineResizer(along.windows)

    /** The last lines that were read, which are as many as a window can cover. */
    private val recent = Array(across.windows.maxOf { it.weights.size }) {
        IntArray(if (linesAreColumns) oldLine.size else newLine.size)
    }
    private val sums = ChannelSums(recent[0].size)

    override fun resize(frame: Frame, use: (Int, IntArray) -> Unit) {
        val reader = frame.lineReader(along.sources, recipe)
        var unread = 0
        for ((line, window) in across.windows.withIndex()) {
            while (unread < window.first + window.weights.size) keep(unread++, reader)
            for ((tap, weight) in window.weights.withIndex()) {
                sums.add(recentLine(window.first + tap), weight)
            }
            if (linesAreColumns) {
                sums.moveTo(oldLine)
                lineResizer.resize(oldLine, newLine)
            } else {
                sums.moveTo(newLine)
            }
            use(line, newLine)
        }
    }

    private fun keep(index: Int, reader: FrameLineReader) {
        if (linesAreColumns) {
            reader.read(across.sources[index], recentLine(index))
        } else {
            reader.read(across.sources[index], oldLine)
            lineResizer.resize(oldLine, recentLine(index))
        }
    }

    private fun recentLine(index: Int): IntArray = recent[index % recent.size]
}

private const val WEIGHT_BITS = 22
private const val HALF_LEVEL = 1 shl (WEIGHT_BITS - 1)

/** Weighted sums for a line of pixels. Each loop is short and plain, so that it is vectorized. */
private class ChannelSums(size: Int) {
    private val channels = Array(3) { IntArray(size) }

    fun add(pixels: IntArray, weight: Int) {
        for (channel in 0..2) {
            val sums = channels[channel]
            for (at in sums.indices) sums[at] += weight * channelOf(pixels[at], channel)
        }
    }

    fun add(pixels: IntArray, weights: IntArray) {
        for (channel in 0..2) {
            val sums = channels[channel]
            for (at in sums.indices) sums[at] += weights[at] * channelOf(pixels[at], channel)
        }
    }

    /** Rounds the sums to [pixels], and starts again from zero. */
    fun moveTo(pixels: IntArray) {
        pixels.fill(0)
        for (sums in channels) {
            for (at in sums.indices) pixels[at] = (pixels[at] shl 8) or level(sums[at])
            sums.fill(0)
        }
    }

    private fun level(sum: Int): Int = minOf(maxOf((sum + HALF_LEVEL) shr WEIGHT_BITS, 0), 255)
}

/** Takes one tap of all the windows at a time, since a loop over one window is too short. */
private class LineResizer(windows: List<Window>) {
    private val taps = 0..<windows.maxOf { it.weights.size }
    private val places = taps.map { tap -> windows.map { it.place(tap) }.toIntArray() }
    private val weights = taps.map { tap -> windows.map { it.weight(tap) }.toIntArray() }
    private val tapped = IntArray(windows.size)
    private val sums = ChannelSums(windows.size)

    fun resize(oldLine: IntArray, newLine: IntArray) {
        for (tap in taps) {
            val tapPlaces = places[tap]
            for (at in tapped.indices) tapped[at] = oldLine[tapPlaces[at]]
            sums.add(tapped, weights[tap])
        }
        sums.moveTo(newLine)
    }
}

/** The weights that one new pixel gives to the old pixels from [first] on. */
private class Window(val first: Int, val weights: IntArray) {
    fun place(tap: Int): Int = first + minOf(tap, weights.lastIndex)

    fun weight(tap: Int): Int = weights.getOrElse(tap) { 0 }
}

private fun windows(axis: AxisScale, recipe: ImageRecipe): List<Window> = when (recipe.filter) {
    ImageRecipe.Filter.NEAREST -> nearestWindows(axis)
    ImageRecipe.Filter.BILINEAR -> smoothWindows(axis, isCubic = false)
    ImageRecipe.Filter.BICUBIC -> smoothWindows(axis, isCubic = true)
}

private fun nearestWindows(axis: AxisScale): List<Window> =
    generateSequence(axis.roundedStart + axis.roundedStep * 0.5) { it + axis.roundedStep }
        .take(axis.to)
        .map { Window(minOf(it.toInt(), axis.from - 1), intArrayOf(1 shl WEIGHT_BITS)) }
        .toList()

/** Pillow's bilinear or bicubic filter, which widens to cover all the pixels that it shrinks. */
private fun smoothWindows(axis: AxisScale, isCubic: Boolean) = List(axis.to) { index ->
    val widening = maxOf(axis.roundedStep, 1.0)
    val support = if (isCubic) 2 * widening else widening
    val centre = axis.roundedStart + (index + 0.5) * axis.roundedStep
    val span = maxOf(0, nearest(centre - support))..<minOf(axis.from, nearest(centre + support))
    val distances = span.map { abs((it - centre + 0.5) * (1 / widening)) }
    val heights = distances.map { if (isCubic) cubic(it) else maxOf(0.0, 1 - it) }
    val total = heights.sum()
    val weights = heights.map { it / total * (1 shl WEIGHT_BITS) }
    Window(span.first, weights.map { (it + 0.5.withSign(it)).toInt() }.toIntArray())
}

/** The Catmull-Rom spline, in Pillow's order of operations. */
private fun cubic(x: Double): Double = when {
    x < 1 -> (1.5 * x - 2.5) * x * x + 1
    x < 2 -> (((x - 5) * x + 8) * x - 4) * -0.5
    else -> 0.0
}

/** The old pixels that any window reads, and the windows with their places among those. */
private class Taps(given: List<Window>) {
    val sources = given.flatMap { it.first..<it.first + it.weights.size }.distinct().toIntArray()
    val windows = given.map { Window(sources.binarySearch(it.first), it.weights) }
}
