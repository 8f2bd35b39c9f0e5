package litemirror

import kotlin.math.abs
import kotlin.math.withSign

/** An axis of [from] pixels becomes one of [to], each of which spans [p] / [q] old pixels. */
internal data class AxisScale(val from: Int, val to: Int, val p: Int = from, val q: Int = to) {
    val step = p.toDouble() / q

    /** Where the new axis begins on the old one. Their centres coincide. */
    val start = (from.toLong() * q - to.toLong() * p) / (2.0 * q)
    val end = (from.toLong() * q + to.toLong() * p) / (2.0 * q)

    /** Pillow works with the ends rounded to floats. */
    val roundedStart = start.toFloat().toDouble()
    val roundedStep = (end.toFloat() - start.toFloat()).toDouble() / to
}

/** Resizes frames of one size, with the same integer arithmetic as litemirror. */
internal interface Resizer {
    /** Calls [use] with the number and the pixels of each new row. */
    fun resize(frame: Frame, use: (Int, IntArray) -> Unit)
}

internal fun resizerFor(horizontal: AxisScale, vertical: AxisScale, recipe: ImageRecipe): Resizer =
    when {
        recipe.filter == ImageRecipe.Filter.NEAREST ->
            WindowResizer(nearestWindows(horizontal), nearestWindows(vertical), recipe)
        recipe.antialias ->
            WindowResizer(windows(horizontal, recipe), windows(vertical, recipe), recipe)
        else -> FourPixelResizer(PixelPairs(horizontal), PixelPairs(vertical), recipe)
    }

/** Reads the same number of pixels from any row, in grey if the recipe says so. */
private class RowReader(size: Int, private val recipe: ImageRecipe) {
    private val ys = IntArray(size)

    fun read(frame: Frame, xs: IntArray, y: Int, pixels: IntArray) {
        ys.fill(y)
        frame.read(xs, ys, recipe.padColor, pixels)
        if (recipe.color == ImageRecipe.Color.GRAYSCALE) {
            for (at in pixels.indices) pixels[at] = grey(pixels[at])
        }
    }
}

/** The two old pixels around each new one, and the second one's share in 2048ths. */
private class PixelPairs(axis: AxisScale) {
    private val unit = 2L * axis.q
    private val last = axis.from - 1L
    private val positions = List(axis.to) {
        (last * axis.q + (2L * it + 1 - axis.to) * axis.p).coerceIn(0, last * unit)
    }
    val sides = List(2) { side ->
        IntArray(axis.to) { minOf(positions[it] / unit + side, last).toInt() }
    }
    val shares = IntArray(axis.to) { ((positions[it] % unit * 2048 + axis.q) / unit).toInt() }
}

private class FourPixelResizer(
    private val columns: PixelPairs,
    private val rows: PixelPairs,
    recipe: ImageRecipe,
) : Resizer {
    private val pixels = IntArray(columns.shares.size)
    private val reader = RowReader(pixels.size, recipe)
    private val neighbours = Neighbours(pixels.size).apply { columns.shares.copyInto(across) }

    override fun resize(frame: Frame, use: (Int, IntArray) -> Unit) {
        for (y in rows.shares.indices) {
            neighbours.corners.forEachIndexed { corner, target ->
                reader.read(frame, columns.sides[corner % 2], rows.sides[corner / 2][y], target)
            }
            neighbours.down.fill(rows.shares[y])
            neighbours.blend(pixels)
            use(y, pixels)
        }
    }
}

private const val WEIGHT_BITS = 22

/** The weights that one new pixel gives to the old pixels from [first] on. */
private class Window(val first: Int, val weights: IntArray) {
    inline fun average(pixelAt: (Int) -> Int): Int {
        var red = 1 shl (WEIGHT_BITS - 1)
        var green = red
        var blue = red
        for (tap in weights.indices) {
            val pixel = pixelAt(first + tap)
            red += weights[tap] * channelOf(pixel, 0)
            green += weights[tap] * channelOf(pixel, 1)
            blue += weights[tap] * channelOf(pixel, 2)
        }
        return rgb(level(red), level(green), level(blue))
    }

    fun level(sum: Int): Int = (sum shr WEIGHT_BITS).coerceIn(0, 255)
}

private fun nearestWindows(axis: AxisScale): List<Window> =
    generateSequence(axis.roundedStart + axis.roundedStep * 0.5) { it + axis.roundedStep }
        .take(axis.to)
        .map { Window(minOf(it.toInt(), axis.from - 1), intArrayOf(1 shl WEIGHT_BITS)) }
        .toList()

/** Pillow's bilinear or bicubic filter, which widens to cover all the pixels that it shrinks. */
private fun windows(axis: AxisScale, recipe: ImageRecipe): List<Window> = List(axis.to) { index ->
    val isCubic = recipe.filter == ImageRecipe.Filter.BICUBIC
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

/** Resizes the width, rounds to bytes, and then resizes the height. */
private class WindowResizer(across: List<Window>, down: List<Window>, recipe: ImageRecipe) :
    Resizer {
    private val columns = Taps(across)
    private val rows = Taps(down)
    private val oldRow = IntArray(columns.sources.size)
    private val reader = RowReader(oldRow.size, recipe)
    private val narrowed = Array(rows.sources.size) { IntArray(across.size) }
    private val pixels = IntArray(across.size)

    override fun resize(frame: Frame, use: (Int, IntArray) -> Unit) {
        for ((at, row) in narrowed.withIndex()) {
            reader.read(frame, columns.sources, rows.sources[at], oldRow)
            for (x in row.indices) row[x] = columns.windows[x].average { oldRow[it] }
        }
        for ((y, window) in rows.windows.withIndex()) {
            for (x in pixels.indices) pixels[x] = window.average { narrowed[it][x] }
            use(y, pixels)
        }
    }
}
