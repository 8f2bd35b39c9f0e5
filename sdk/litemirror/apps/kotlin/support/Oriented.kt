package litemirror

import kotlin.math.cos
import kotlin.math.exp
import kotlin.math.ln
import kotlin.math.sin
import kotlin.math.sqrt

/** A candidate whose box is turned clockwise about its centre by [angle] radians. */
internal class OrientedCandidate(val candidate: Candidate, angle: Double) {
    private val width = candidate.corners.right - candidate.corners.left
    private val height = candidate.corners.bottom - candidate.corners.top
    private val x = candidate.corners.left + width / 2
    private val y = candidate.corners.top + height / 2
    private val cos = cos(angle)
    private val sin = sin(angle)

    // The covariance of the Gaussian that stands for the box.
    private val xx = (width * width * cos * cos + height * height * sin * sin) / 12
    private val yy = (width * width * sin * sin + height * height * cos * cos) / 12
    private val xy = (width * width - height * height) * cos * sin / 12

    /** One minus the Hellinger distance, which Ultralytics calls ProbIoU. */
    fun overlap(other: OrientedCandidate): Double {
        val dx = other.x - x
        val dy = other.y - y
        val meanXx = (xx + other.xx) / 2
        val meanYy = (yy + other.yy) / 2
        val meanXy = (xy + other.xy) / 2
        val mean = determinant(meanXx, meanYy, meanXy)
        val offset = (meanYy * dx * dx - 2 * meanXy * dx * dy + meanXx * dy * dy) / mean / 8
        val both = determinant(xx, yy, xy) * determinant(other.xx, other.yy, other.xy)
        val distance = maxOf(offset + ln(mean / sqrt(both)) / 2, 0.0)
        return 1 - sqrt(1 - exp(-distance))
    }

    fun detection(labels: List<String>, placement: Placement): Detection {
        val polygon = listOf(1 to 1, 1 to -1, -1 to -1, -1 to 1).map { (right, down) ->
            val u = right * width / 2
            val v = down * height / 2
            placement.keypoint(x + u * cos - v * sin, y + u * sin + v * cos)
        }
        return candidate.detection(labels, placement)
            .copy(box = placement.boxAround(polygon), polygon = polygon)
    }

    private fun determinant(xx: Double, yy: Double, xy: Double) = maxOf(xx * yy - xy * xy, 1e-7)
}

/** Those, given best first, that overlap no better one of their class, kept or not. */
internal fun List<OrientedCandidate>.unsuppressed(maxOverlap: Double) =
    asSequence().filterIndexed { at, found ->
        subList(0, at).none {
            it.candidate.index == found.candidate.index && it.overlap(found) > maxOverlap
        }
    }
