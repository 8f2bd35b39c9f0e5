package litemirror

import kotlin.math.PI
import kotlin.math.cos
import kotlin.math.floor
import kotlin.math.sin

/**
 * A region of [source], rotated clockwise by [angle] degrees, for a second-stage model. Results are
 * in the pixels of the whole photo.
 */
class Crop(
    private val source: Frame,
    private val centerX: Double,
    private val centerY: Double,
    width: Double,
    height: Double,
    angle: Double = 0.0,
) : Frame() {
    init {
        val numbers = listOf(centerX, centerY, width, height, angle)
        require(numbers.all { it.isFinite() } && width > 0 && height > 0) {
            "A crop needs finite numbers and a positive size; got $numbers"
        }
    }

    // Rounding hides the last bits, in which the platforms' sines differ.
    private val cos = nearest(cos(angle * (PI / 180)) * TRIG_STEPS) / TRIG_STEPS
    private val sin = nearest(sin(angle * (PI / 180)) * TRIG_STEPS) / TRIG_STEPS
    private val columns = maxOf(1, nearest(width))
    private val rows = maxOf(1, nearest(height))

    /** From the crop's pixels to offsets from its centre, before the turn. */
    private val toOffsets =
        Transform(xx = width / columns, dx = -width / 2, yy = height / rows, dy = -height / 2)

    override val placement = source.placement.derived(
        columns,
        rows,
        Transform(cos, -sin, centerX, sin, cos, centerY).after(toOffsets),
    )

    override fun read(xs: IntArray, ys: IntArray, padColor: Int, pixels: IntArray) {
        // Positions in the source, in 2048ths of a pixel.
        val across = LongArray(pixels.size)
        val down = LongArray(pixels.size)
        for (at in pixels.indices) {
            val u = (xs[at] + 0.5) * toOffsets.xx + toOffsets.dx
            val v = (ys[at] + 0.5) * toOffsets.yy + toOffsets.dy
            across[at] = fixedPoint(u * cos) + fixedPoint(centerX - 0.5 - v * sin)
            down[at] = fixedPoint(u * sin) + fixedPoint(centerY - 0.5 + v * cos)
        }
        val neighbours = Neighbours(pixels.size)
        for (at in pixels.indices) {
            neighbours.across[at] = (across[at] and 2047).toInt()
            neighbours.down[at] = (down[at] and 2047).toInt()
        }
        for ((corner, target) in neighbours.corners.withIndex()) {
            val columns = LongArray(pixels.size) { (across[it] shr 11) + corner % 2 }
            val rows = LongArray(pixels.size) { (down[it] shr 11) + corner / 2 }
            readSource(columns, rows, padColor, target)
        }
        neighbours.blend(pixels)
    }

    /** Reads the source at points that may lie beyond it. */
    private fun readSource(xs: LongArray, ys: LongArray, padColor: Int, pixels: IntArray) {
        val columns = IntArray(xs.size) { xs[it].coerceIn(0, source.width - 1L).toInt() }
        val rows = IntArray(ys.size) { ys[it].coerceIn(0, source.height - 1L).toInt() }
        source.read(columns, rows, padColor, pixels)
        for (at in pixels.indices) {
            if (columns[at].toLong() != xs[at] || rows[at].toLong() != ys[at]) pixels[at] = padColor
        }
    }

    private fun fixedPoint(position: Double): Long = floor(position * 2048 + 0.5).toLong()

    private companion object {
        const val TRIG_STEPS = 16777216.0
    }
}
