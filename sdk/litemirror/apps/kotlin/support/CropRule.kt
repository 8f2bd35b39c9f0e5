package litemirror

import kotlin.math.PI
import kotlin.math.atan2
import kotlin.math.cos
import kotlin.math.floor
import kotlin.math.hypot
import kotlin.math.sin

/** A detection, and the [result] of a second model on a crop of it, in the photo's pixels. */
data class TwoStageResult<Answer>(val detection: Detection, val result: Answer)

/**
 * Where a second stage looks: at the detection's box, or its oriented box, times [scale].
 *
 * With [keypoints], the crop turns until the line from the first to the second points at [angle]
 * degrees in it: 0 is right, and 90 is up. [around] them, the first is its centre and the second
 * lies on its edge. [shift] moves it down by a fraction of the box's height.
 */
internal class CropRule(
    private val scale: Double,
    private val square: Boolean,
    private val keypoints: List<Int> = emptyList(),
    private val angle: Double,
    private val around: Around,
    private val shift: Double,
) {
    enum class Around { BOX, KEYPOINTS }

    private data class CropRegion(
        val x: Double,
        val y: Double,
        val width: Double,
        val height: Double,
        val radians: Double = 0.0,
    )

    fun crop(frame: Frame, detection: Detection): Crop {
        val region = turned(region(detection), detection)
        val radians = region.radians + angle * (PI / 180)
        val longer = maxOf(region.width, region.height)
        return Crop(
            frame.photo,
            centerX = rounded(region.x - shift * region.height * sin(radians), PLACES),
            centerY = rounded(region.y + shift * region.height * cos(radians), PLACES),
            width = rounded(scale * if (square) longer else region.width, SIDES),
            height = rounded(scale * if (square) longer else region.height, SIDES),
            angle = rounded(radians * (180 / PI), PLACES),
        )
    }

    private fun region(detection: Detection): CropRegion {
        val (bottomRight, topRight, topLeft) = detection.polygon
            ?: return with(detection.wholeBox ?: detection.box) {
                CropRegion(x + width / 2, y + height / 2, width, height)
            }
        return CropRegion(
            x = (bottomRight.x + topLeft.x) / 2,
            y = (bottomRight.y + topLeft.y) / 2,
            width = distance(topLeft, topRight),
            height = distance(topRight, bottomRight),
            radians = direction(topLeft, topRight),
        )
    }

    private fun turned(region: CropRegion, detection: Detection): CropRegion {
        if (keypoints.isEmpty()) return region
        val (start, end) = keypoints.map(detection.keypoints.orEmpty()::get)
        if (around == Around.BOX) return region.copy(radians = direction(start, end))
        val side = 2 * distance(start, end)
        return CropRegion(start.x, start.y, side, side, direction(start, end))
    }

    private fun distance(start: Keypoint, end: Keypoint) = hypot(end.x - start.x, end.y - start.y)

    private fun direction(start: Keypoint, end: Keypoint) = atan2(end.y - start.y, end.x - start.x)

    /** To 256ths, so that every platform crops alike. A wild detection is kept within limits. */
    private fun rounded(value: Double, limits: ClosedFloatingPointRange<Double>): Double =
        floor((if (value.isNaN()) limits.start else value.coerceIn(limits)) * 256 + 0.5) / 256

    private companion object {
        val PLACES = -100_000.0..100_000.0
        val SIDES = 1.0..10_000.0
    }
}
