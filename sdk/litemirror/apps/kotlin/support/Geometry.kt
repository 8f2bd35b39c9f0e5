package litemirror

import kotlin.math.hypot

/** Whether a model gives normalized coordinates, from 0 to 1, or its input's pixels. */
internal enum class Units {
    SHARES,
    PIXELS,
    ;

    fun x(value: Float, placement: Placement): Double =
        value.toDouble() * if (this == SHARES) placement.width else 1

    fun y(value: Float, placement: Placement): Double =
        value.toDouble() * if (this == SHARES) placement.height else 1
}

/** A box in the tensor's pixels. */
internal class Corners(val left: Double, val top: Double, val right: Double, val bottom: Double) {
    val isFinite: Boolean
        get() = (left + top + right + bottom).isFinite()

    private val area: Double
        get() = (right - left) * (bottom - top)

    /** The intersection over the union. */
    fun overlap(other: Corners): Double {
        val width = minOf(right, other.right) - maxOf(left, other.left)
        val height = minOf(bottom, other.bottom) - maxOf(top, other.top)
        val intersection = maxOf(width, 0.0) * maxOf(height, 0.0)
        return intersection / maxOf(area + other.area - intersection, java.lang.Double.MIN_NORMAL)
    }

    companion object {
        fun around(centerX: Double, centerY: Double, width: Double, height: Double) = Corners(
            centerX - width / 2,
            centerY - height / 2,
            centerX + width / 2,
            centerY + height / 2,
        )
    }
}

/** A [row] of a detector's output, with its class, its score and its box. */
internal class Candidate(val row: Int, val index: Int, val score: Double, val corners: Corners)

/** By score, then by class, then as the model gave them. */
internal fun List<Candidate>.bestFirst(): List<Candidate> =
    sortedWith(compareByDescending<Candidate> { it.score }.thenBy { it.index })

/** Those of the candidates, given best first, that overlap no better one of their class. */
internal fun List<Candidate>.suppressed(
    maxOverlap: Double,
    maxResults: Int,
    acrossClasses: Boolean = false,
): List<Candidate> {
    val kept = mutableListOf<Candidate>()
    for (candidate in this) {
        if (kept.size == maxResults) break
        val isHidden = kept.any {
            val isRival = acrossClasses || it.index == candidate.index
            isRival && it.corners.overlap(candidate.corners) > maxOverlap
        }
        if (!isHidden) kept += candidate
    }
    return kept
}

/** The upright box in the photo around a box of the tensor. */
internal fun Placement.box(corners: Corners, clipped: Boolean = true): Box {
    val points = with(corners) {
        listOf(left to top, right to top, left to bottom, right to bottom)
    }
    return boxAround(points.map { (x, y) -> keypoint(x, y) }, clipped)
}

/** The upright box around points of the photo. */
internal fun Placement.boxAround(points: List<Keypoint>, clipped: Boolean = true): Box {
    val xs = points.map { if (clipped) it.x.coerceIn(0.0, photoWidth.toDouble()) else it.x }
    val ys = points.map { if (clipped) it.y.coerceIn(0.0, photoHeight.toDouble()) else it.y }
    return Box(xs.min(), ys.min(), xs.max() - xs.min(), ys.max() - ys.min())
}

/** A point of the tensor, and its depth, as a keypoint in the photo. */
internal fun Placement.keypoint(x: Double, y: Double, z: Double? = null, score: Double? = null) =
    Keypoint(toPhoto.x(x, y), toPhoto.y(x, y), z?.times(hypot(toPhoto.xx, toPhoto.yx)), score)

/** The map from the photo's pixels to the columns and rows of a grid that covers the tensor. */
internal fun Placement.toGrid(columns: Int, rows: Int): Transform =
    Transform(xx = columns.toDouble() / width, yy = rows.toDouble() / height)
        .after(toPhoto.inverse())
