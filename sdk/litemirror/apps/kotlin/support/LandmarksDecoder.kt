package litemirror

/**
 * Reads MediaPipe's face, hand or pose landmarks, and keeps the first [keypoints].
 *
 * [heatmapsOutput] has logits for each point, which draw it to their weighted mean nearby.
 * [handednessOutput] is the probability of a right hand.
 */
internal class LandmarksDecoder(
    private val output: Int,
    private val order: String,
    private val units: Units,
    private val presenceOutput: Int? = null,
    presenceCaps: Boolean = false,
    private val activation: Activation,
    zScale: Double = 1.0,
    private val keypoints: Int = Int.MAX_VALUE,
    private val heatmapsOutput: Int? = null,
    private val handednessOutput: Int? = null,
) {
    private val points =
        KeypointsDecoder(output, order, units, presenceOutput, presenceCaps, activation, zScale)

    fun decode(item: DecoderItem): LandmarkResult {
        val all = item.values(output)
        val values = all.copyOf(minOf(keypoints, all.size / order.length) * order.length)
        if (heatmapsOutput != null) {
            val shape = item.shape(heatmapsOutput)
            val heatmaps = OutputGrid(item.values(heatmapsOutput), shape, channelsFirst = false)
            repeat(values.size / order.length) { refine(values, it, heatmaps, item.placement) }
        }
        return LandmarkResult(points.decode(item, values), presence(item), handedness(item))
    }

    private fun presence(item: DecoderItem): Double {
        val value = item.values(presenceOutput ?: return 1.0).first().toDouble()
        return if (activation == Activation.SIGMOID && 's' !in order) sigmoid(value) else value
    }

    private fun handedness(item: DecoderItem): Category? {
        val right = item.values(handednessOutput ?: return null).first().toDouble()
        return if (right >= 0.5) Category(0, "Right", right) else Category(1, "Left", 1 - right)
    }

    private fun refine(values: FloatArray, point: Int, maps: OutputGrid, placement: Placement) {
        val xAt = point * order.length + order.indexOf('x')
        val yAt = point * order.length + order.indexOf('y')
        val columnsPerUnit = units.x(1f, placement) * maps.columns / placement.width
        val rowsPerUnit = units.y(1f, placement) * maps.rows / placement.height
        val x = values[xAt] * columnsPerUnit
        val y = values[yAt] * rowsPerUnit
        if (!(x >= 0 && y >= 0 && x < maps.columns && y < maps.rows)) return

        fun near(place: Double, count: Int) =
            maxOf(place.toInt() - REACH, 0)..minOf(place.toInt() + REACH, count - 1)
        val cells = near(y, maps.rows).flatMap { row ->
            near(x, maps.columns).map { row * maps.columns + it }
        }
        val weights = cells.associateWith { sigmoid(maps[it, point].toDouble()) }
        fun mean(index: (cell: Int) -> Int) =
            weights.entries.sumOf { (cell, weight) -> weight * index(cell) } / weights.values.sum()
        if (weights.values.max() >= LEAST_PEAK) {
            values[xAt] = (mean { it % maps.columns } / columnsPerUnit).toFloat()
            values[yAt] = (mean { it / maps.columns } / rowsPerUnit).toFloat()
        }
    }

    private companion object {
        const val REACH = 3
        const val LEAST_PEAK = 0.5
    }
}
