package litemirror

/**
 * Reads MediaPipe's detectors. A row of [output] is a centre, a size and keypoints, in the tensor's
 * pixels and measured from its anchor.
 *
 * Candidates that overlap the best by more than [maxOverlap] are averaged with it by score.
 */
internal class AnchorsDecoder(
    private val output: Int,
    private val scoresOutput: Int,
    private val strides: List<Int>,
    private val anchorsPerLayer: Int,
    private val keypoints: Int = 0,
    private val minScore: Double,
    private val maxOverlap: Double,
    private val maxResults: Int,
    private val labels: List<String> = emptyList(),
) {
    /** [points] has x and y of two corners, and then of each keypoint. */
    private class Proposal(val score: Double, val points: List<Double>) {
        val corners = Corners(points[0], points[1], points[2], points[3])
    }

    fun decode(item: DecoderItem): List<Detection> {
        var remaining = proposals(item).sortedByDescending { it.score }
        val detections = mutableListOf<Detection>()
        while (remaining.isNotEmpty() && detections.size < maxResults) {
            val best = remaining.first()
            val others = remaining.drop(1)
            val (near, far) = others.partition { best.corners.overlap(it.corners) > maxOverlap }
            detections += detection(average(listOf(best) + near), item.placement)
            remaining = far
        }
        return detections
    }

    private fun proposals(item: DecoderItem): List<Proposal> {
        val table = item.values(output)
        val rowSize = item.shape(output).last()
        return item.values(scoresOutput).withIndex().mapNotNull { (row, logit) ->
            val score = sigmoid(logit.toDouble())
            if (score.isNaN() || score <= minScore) return@mapNotNull null
            val values = List(rowSize) { table[row * rowSize + it].toDouble() }
            val box = Corners.around(values[0], values[1], values[2], values[3])
            val corners = listOf(box.left, box.top, box.right, box.bottom)
            val offsets = corners + values.subList(4, 4 + 2 * keypoints)
            val anchor = anchor(row, item.placement)
            val points = offsets.mapIndexed { at, offset -> offset + anchor[at % 2] }
            Proposal(score, points).takeIf { values.all(Double::isFinite) }
        }
    }

    /** The x and y of a row's anchor. Layers of one stride share a grid. */
    private fun anchor(row: Int, placement: Placement): List<Double> {
        var rest = row
        var layer = 0
        while (true) {
            val stride = strides[layer]
            val layers = strides.drop(layer).takeWhile { it == stride }.size
            val columns = (placement.width + stride - 1) / stride
            val rows = (placement.height + stride - 1) / stride
            val cell = rest / (layers * anchorsPerLayer)
            if (cell < columns * rows) {
                val x = (cell % columns + 0.5) * placement.width / columns
                return listOf(x, (cell / columns + 0.5) * placement.height / rows)
            }
            rest -= columns * rows * layers * anchorsPerLayer
            layer += layers
        }
    }

    /** The average keeps the best score. */
    private fun average(group: List<Proposal>): Proposal {
        val total = group.sumOf { it.score }
        val sums = List(4 + 2 * keypoints) { at -> group.sumOf { it.score * it.points[at] } }
        return Proposal(group.first().score, sums.map { it / total })
    }

    private fun detection(found: Proposal, placement: Placement): Detection {
        val points = found.points.drop(4).chunked(2) { (x, y) -> placement.keypoint(x, y) }
        val box = placement.box(found.corners)
        return Detection(0, labelOf(0, labels), found.score, box, points.ifEmpty { null })
    }
}
