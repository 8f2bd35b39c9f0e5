package litemirror

import kotlin.math.ceil
import kotlin.math.exp
import kotlin.math.round

/** Reads candidates that have a box, then scores, then keypoints, masks' weights or an angle. */
internal class YoloDecoder(
    private val output: Int,
    private val variant: Variant,
    private val endToEnd: Boolean = false,
    private val strides: List<Int> = emptyList(),
    private val candidatesLast: Boolean,
    private val units: Units,
    var minScore: Double,
    var maxOverlap: Double = 1.0,
    var maxResults: Int,
    private val classes: List<Int>? = null,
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

        /** As V5, with NMS across classes. With `strides`, a box is relative to its cell. */
        YOLOX,

        /** As V8 or, with `endToEnd`, as DETR. The box's angle comes last. */
        OBB,
    }

    private val isSorted = endToEnd || variant == Variant.END_TO_END || variant == Variant.DETR
    private val hasObjectness = variant == Variant.V5 || variant == Variant.YOLOX

    fun decode(item: DecoderItem): List<Detection> {
        val table = Table(item.values(output), item.shape(output))
        if (variant == Variant.OBB) return oriented(table, item.placement)
        val prototypes = prototypesOutput?.let { Prototypes(item, it, prototypesFirst) }
        val weightsStart = table.columns - (prototypes?.channels ?: 0)
        val keypointsStart = weightsStart - keypoints * keypointSize
        val placement = item.placement

        val ranked = candidates(table, keypointsStart, placement)
        val kept = if (isSorted) {
            ranked.take(maxResults)
        } else {
            ranked.suppressed(maxOverlap, maxResults, acrossClasses = variant == Variant.YOLOX)
        }
        return kept.map { found ->
            val detection = found.detection(labels, placement)
            val points = List(keypoints) {
                keypoint(table, found.row, keypointsStart + it * keypointSize, placement)
            }
            val mask = prototypes?.let {
                val weights = FloatArray(it.channels) { at -> table[found.row, weightsStart + at] }
                lazy { it.mask(weights, detection.box, placement) }
            }
            detection.copy(keypoints = points.ifEmpty { null }, lazyMask = mask)
        }
    }

    private fun oriented(table: Table, placement: Placement): List<Detection> {
        val last = table.columns - 1
        val ranked = candidates(table, last, placement)
            .filter { table[it.row, last].isFinite() }
            .map { OrientedCandidate(it, table[it.row, last].toDouble()) }
        val kept = if (isSorted) ranked.asSequence() else ranked.unsuppressed(maxOverlap)
        return kept.take(maxResults).map { it.detection(labels, placement) }.toList()
    }

    /** The rows that score over the threshold, best first. */
    private fun candidates(table: Table, scoresEnd: Int, placement: Placement): List<Candidate> =
        (0..<table.rows).mapNotNull { row ->
            if ((isSorted || hasObjectness) && table[row, 4] <= minScore) return@mapNotNull null
            val index = when {
                isSorted -> round(table[row, 5]).toInt()
                else -> table.argmax(row, if (hasObjectness) 5 else 4, scoresEnd)
            }
            val score = when {
                isSorted -> table[row, 4].toDouble()
                hasObjectness -> table[row, 4].toDouble() * table[row, 5 + index]
                else -> table[row, 4 + index].toDouble()
            }
            if (score > minScore) Candidate(row, index, score, box(table, row, placement)) else null
        }.filter { it.corners.isFinite && isKept(it.index, classes) }.bestFirst()

    private fun box(table: Table, row: Int, placement: Placement): Corners {
        if (strides.isNotEmpty()) {
            val cell = placement.anchorCell(row, strides, perLayer = 1)
            return Corners.around(
                centerX = (table[row, 0].toDouble() + cell.column) * cell.stride,
                centerY = (table[row, 1].toDouble() + cell.row) * cell.stride,
                width = exp(table[row, 2].toDouble()) * cell.stride,
                height = exp(table[row, 3].toDouble()) * cell.stride,
            )
        }
        return (if (variant == Variant.END_TO_END) ::Corners else Corners::around)(
            units.x(table[row, 0], placement),
            units.y(table[row, 1], placement),
            units.x(table[row, 2], placement),
            units.y(table[row, 3], placement),
        )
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
    private val grid = OutputGrid(item.values(output).copyOf(), item.shape(output), channelsFirst)
    val channels = grid.channels

    /** The pixels with their centres in [box] where the sum, scaled up bilinearly, is over 0. */
    fun mask(weights: FloatArray, box: Box, placement: Placement): BooleanArray {
        val values = FloatArray(grid.rows * grid.columns) { weightedSum(it, weights) }
        val sums = OutputGrid(values, grid.rows, grid.columns)
        val toGrid = placement.toGrid(grid.columns, grid.rows)
        val mask = BooleanArray(placement.photoWidth * placement.photoHeight)
        for (y in centresWithin(box.y, box.height)) {
            for (x in centresWithin(box.x, box.width)) {
                val sum = sums.sample(toGrid.x(x + 0.5, y + 0.5), toGrid.y(x + 0.5, y + 0.5))
                mask[y * placement.photoWidth + x] = sum > 0
            }
        }
        return mask
    }

    private fun weightedSum(cell: Int, weights: FloatArray): Float {
        var sum = 0f
        for (at in weights.indices) sum += weights[at] * grid[cell, at]
        return sum
    }

    private fun centresWithin(start: Double, size: Double): IntRange =
        ceil(start - 0.5).toInt()..<ceil(start + size - 0.5).toInt()
}
