package litemirror

import kotlin.math.ceil
import kotlin.math.floor
import kotlin.math.round

/** Reads candidates that have a box, then scores, then keypoints or weights for the masks. */
internal class YoloDecoder(
    private val output: Int,
    private val variant: Variant,
    private val candidatesLast: Boolean,
    private val units: Units,
    private val minScore: Double,
    private val maxOverlap: Double = 1.0,
    private val maxResults: Int,
    private val keypoints: Int = 0,
    private val keypointSize: Int = 3,
    private val keypointUnits: Units = units,
    private val prototypesOutput: Int? = null,
    private val prototypesFirst: Boolean = false,
    private val labels: List<String> = emptyList(),
) {
    enum class Variant {
        /** Centre and size, and then the class scores. */
        V8,

        /** The same, with an objectness after the box that multiplies the scores. */
        V5,

        /** Corners, score and class, with no suppression left to do. */
        END_TO_END,

        /** The same, with centre and size in place of the corners. */
        DETR,
    }

    fun decode(item: DecoderItem): List<Detection> {
        val table = Table(item.values(output), item.shape(output))
        val prototypes = prototypesOutput?.let { Prototypes(item, it, prototypesFirst) }
        val weightsStart = table.columns - (prototypes?.channels ?: 0)
        val keypointsStart = weightsStart - keypoints * keypointSize
        val placement = item.placement

        val ranked = (0..<table.rows)
            .mapNotNull { candidate(table, it, keypointsStart, placement) }
            .bestFirst()
        val kept = when (variant) {
            Variant.END_TO_END, Variant.DETR -> ranked.take(maxResults)
            else -> ranked.suppressed(maxOverlap, maxResults)
        }
        return kept.map { found ->
            val box = placement.box(found.corners)
            val points = List(keypoints) {
                keypoint(table, found.row, keypointsStart + it * keypointSize, placement)
            }
            val mask = prototypes?.let {
                val weights = FloatArray(it.channels) { at -> table[found.row, weightsStart + at] }
                lazy { it.mask(weights, box, placement) }
            }
            val label = labelOf(found.index, labels)
            Detection(found.index, label, found.score, box, points.ifEmpty { null }, mask)
        }
    }

    /** The row as a candidate, if it scores over the least. */
    private fun candidate(
        table: Table,
        row: Int,
        scoresEnd: Int,
        placement: Placement,
    ): Candidate? {
        if (variant != Variant.V8 && table[row, 4] <= minScore) return null
        val index = when (variant) {
            Variant.V8 -> table.argmax(row, 4, scoresEnd)
            Variant.V5 -> table.argmax(row, 5, scoresEnd)
            Variant.END_TO_END, Variant.DETR -> round(table[row, 5]).toInt()
        }
        val score = when (variant) {
            Variant.V8 -> table[row, 4 + index].toDouble()
            Variant.V5 -> table[row, 4].toDouble() * table[row, 5 + index]
            Variant.END_TO_END, Variant.DETR -> table[row, 4].toDouble()
        }
        if (score.isNaN() || score <= minScore) return null
        val corners = (if (variant == Variant.END_TO_END) ::Corners else Corners::around)(
            units.x(table[row, 0], placement),
            units.y(table[row, 1], placement),
            units.x(table[row, 2], placement),
            units.y(table[row, 3], placement),
        )
        return if (corners.isFinite) Candidate(row, index, score, corners) else null
    }

    private fun keypoint(table: Table, row: Int, start: Int, placement: Placement) =
        placement.keypoint(
            keypointUnits.x(table[row, start], placement),
            keypointUnits.y(table[row, start + 1], placement),
            score = if (keypointSize == 3) table[row, start + 2].toDouble() else null,
        )

    /** The output with a row for each candidate, whichever way round it is stored. */
    private inner class Table(private val values: FloatArray, shape: List<Int>) {
        val rows = shape[if (candidatesLast) 1 else 0]
        val columns = shape[if (candidatesLast) 0 else 1]
        private val rowStride = if (candidatesLast) 1 else columns
        private val columnStride = if (candidatesLast) rows else 1

        operator fun get(row: Int, column: Int): Float =
            values[row * rowStride + column * columnStride]

        fun argmax(row: Int, start: Int, end: Int): Int =
            values.argmax(row * rowStride + start * columnStride, end - start, columnStride)
    }
}

/** Coarse grids whose weighted sum is a mask. They are copied, since masks are made later. */
private class Prototypes(item: DecoderItem, output: Int, channelsFirst: Boolean) {
    private val values = item.values(output).copyOf()
    private val shape = item.shape(output)
    private val rows = shape[if (channelsFirst) 1 else 0]
    private val columns = shape[if (channelsFirst) 2 else 1]
    val channels = shape[if (channelsFirst) 0 else 2]
    private val cellStride = if (channelsFirst) 1 else channels
    private val channelStride = if (channelsFirst) rows * columns else 1

    /** The pixels with their centres in [box] where the sum, scaled up bilinearly, is over 0. */
    fun mask(weights: FloatArray, box: Box, placement: Placement): BooleanArray {
        val sums = FloatArray(rows * columns) { weightedSum(it, weights) }
        val toGrid = placement.toGrid(columns, rows)
        val mask = BooleanArray(placement.photoWidth * placement.photoHeight)
        for (y in centresWithin(box.y, box.height)) {
            for (x in centresWithin(box.x, box.width)) {
                val sum = sample(sums, toGrid.x(x + 0.5, y + 0.5), toGrid.y(x + 0.5, y + 0.5))
                mask[y * placement.photoWidth + x] = sum > 0
            }
        }
        return mask
    }

    private fun weightedSum(cell: Int, weights: FloatArray): Float {
        var sum = 0f
        for (at in weights.indices) {
            sum += weights[at] * values[cell * cellStride + at * channelStride]
        }
        return sum
    }

    private fun centresWithin(start: Double, size: Double): IntRange =
        ceil(start - 0.5).toInt()..<ceil(start + size - 0.5).toInt()

    private fun sample(grid: FloatArray, x: Double, y: Double): Double {
        if (x < 0 || y < 0 || x >= columns || y >= rows) return 0.0
        val left = floor(x - 0.5).toInt()
        val top = floor(y - 0.5).toInt()
        fun cell(column: Int, row: Int) =
            grid[row.coerceIn(0, rows - 1) * columns + column.coerceIn(0, columns - 1)]
        fun across(row: Int) =
            cell(left, row) + (cell(left + 1, row) - cell(left, row)) * (x - 0.5 - left)
        return across(top) + (across(top + 1) - across(top)) * (y - 0.5 - top)
    }
}
