package litemirror

import kotlin.math.PI
import kotlin.math.cos
import kotlin.math.floor
import kotlin.math.sin

/**
 * A region of [source], rotated clockwise by [angle] degrees, for a second-stage model. Results are
 * in the pixels of the whole photo.
 */
class Crop private constructor(
    private val source: Frame,
    private val centerX: Double,
    private val centerY: Double,
    private val regionWidth: Double,
    private val regionHeight: Double,
    private val angle: Double,
    warp: ImageRecipe?,
) : Frame() {
    constructor(
        source: Frame,
        centerX: Double,
        centerY: Double,
        width: Double,
        height: Double,
        angle: Double = 0.0,
    ) : this(source, centerX, centerY, width, height, angle, warp = null)

    init {
        val numbers = listOf(centerX, centerY, regionWidth, regionHeight, angle)
        require(numbers.all { it.isFinite() } && regionWidth > 0 && regionHeight > 0) {
            "A crop needs finite numbers and a positive size; got $numbers"
        }
    }

    // Rounding hides the last bits, in which the platforms' sines differ.
    private val cos = nearest(cos(angle * (PI / 180)) * TRIG_STEPS) / TRIG_STEPS
    private val sin = nearest(sin(angle * (PI / 180)) * TRIG_STEPS) / TRIG_STEPS
    private val columns = warp?.width ?: maxOf(1, nearest(regionWidth))
    private val rows = warp?.height ?: maxOf(1, nearest(regionHeight))
    private val repeatsEdge = warp != null && warp.resize != ImageRecipe.Resize.PAD

    /** Where in its square a pixel lies. MediaPipe takes that for its corner. */
    private val pixelCenter = if (warp == null) 0.5 else 0.0

    /** From the crop's pixels to offsets from its centre, before the turn. */
    private val toOffsets = Transform(
        xx = regionWidth / columns,
        dx = -regionWidth / 2,
        yy = regionHeight / rows,
        dy = -regionHeight / 2,
    )

    override val photo: Frame
        get() = source.photo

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
            val u = (xs[at] + pixelCenter) * toOffsets.xx + toOffsets.dx
            val v = (ys[at] + pixelCenter) * toOffsets.yy + toOffsets.dy
            across[at] = fixedPoint(u * cos) + fixedPoint(centerX - pixelCenter - v * sin)
            down[at] = fixedPoint(u * sin) + fixedPoint(centerY - pixelCenter + v * cos)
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
        if (repeatsEdge) return
        for (at in pixels.indices) {
            if (columns[at].toLong() != xs[at] || rows[at].toLong() != ys[at]) pixels[at] = padColor
        }
    }

    private fun fixedPoint(position: Double): Long = floor(position * 2048 + 0.5).toLong()

    internal companion object {
        private const val TRIG_STEPS = 16777216.0

        /** The frame at the size of a recipe's tensor, cropped and resized in one step. */
        fun warped(frame: Frame, recipe: ImageRecipe): Crop {
            val (across, down) = frame.width.toDouble() to frame.height.toDouble()
            val crop = frame as? Crop ?: Crop(frame, across / 2, down / 2, across, down)
            val columns = checkNotNull(recipe.width)
            val rows = checkNotNull(recipe.height)
            val steps = listOf(crop.regionWidth / columns, crop.regionHeight / rows)
            val (width, height) = when (recipe.resize) {
                ImageRecipe.Resize.STRETCH -> crop.regionWidth to crop.regionHeight
                ImageRecipe.Resize.PAD -> steps.max() * columns to steps.max() * rows
                ImageRecipe.Resize.CROP -> steps.min() * columns to steps.min() * rows
            }
            return Crop(crop.source, crop.centerX, crop.centerY, width, height, crop.angle, recipe)
        }
    }
}
