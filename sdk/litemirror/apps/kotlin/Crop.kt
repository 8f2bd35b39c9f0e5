package litemirror

import kotlin.math.PI
import kotlin.math.cos
import kotlin.math.sin

/**
 * A region of [source], turned clockwise by [angle] degrees, for a second-stage model. Results are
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
        val corners = List(4) { readCorner(across, down, it % 2, it / 2, padColor) }
        for (at in pixels.indices) {
            val right = (across[at] and 2047).toInt()
            val below = (down[at] and 2047).toInt()
            fun blend(channel: Int): Int {
                fun level(corner: Int) = channelOf(corners[corner][at], channel)
                val top = level(0) * (2048 - right) + level(1) * right
                val bottom = level(2) * (2048 - right) + level(3) * right
                return (top * (2048 - below) + bottom * below + (1 shl 21)) shr 22
            }
            pixels[at] = rgb(blend(0), blend(1), blend(2))
        }
    }

    /** One of the four source pixels around each position. */
    private fun readCorner(
        across: LongArray,
        down: LongArray,
        right: Int,
        below: Int,
        padColor: Int,
    ): IntArray {
        fun x(at: Int) = (across[at] shr 11) + right
        fun y(at: Int) = (down[at] shr 11) + below
        val xs = IntArray(across.size) { x(it).coerceIn(0, source.width - 1L).toInt() }
        val ys = IntArray(across.size) { y(it).coerceIn(0, source.height - 1L).toInt() }
        val pixels = IntArray(across.size)
        source.read(xs, ys, padColor, pixels)
        for (at in pixels.indices) {
            if (xs[at].toLong() != x(at) || ys[at].toLong() != y(at)) pixels[at] = padColor
        }
        return pixels
    }

    private fun fixedPoint(position: Double): Long = Math.floor(position * 2048 + 0.5).toLong()

    private companion object {
        const val TRIG_STEPS = 16777216.0
    }
}
