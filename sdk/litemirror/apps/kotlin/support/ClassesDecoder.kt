package litemirror

/**
 * Reads a row of scores, and that of each of [otherHeads], and keeps those over [minScore].
 *
 * One score with two labels is the second class's, and the first has the rest.
 */
internal class ClassesDecoder(
    private val output: Int,
    private val activation: Activation,
    var minScore: Double? = null,
    var maxResults: Int? = null,
    private val classes: List<Int>? = null,
    private val calibration: Calibration? = null,
    private val otherHeads: List<ClassesDecoder> = emptyList(),
    private val labels: List<String> = emptyList(),
) {
    fun decode(item: DecoderItem): List<Category> {
        val heads = listOf(this) + otherHeads
        val found = heads.flatMapIndexed { at, head -> head.categories(item, at, maxResults) }
        return found.ranked().take(maxResults ?: found.size)
    }

    private fun categories(item: DecoderItem, head: Int, count: Int?): List<Category> {
        var scores = activation.apply(item.values(output).map { it.toDouble() })
        if (scores.size == 1 && labels.size == 2) scores = listOf(1 - scores[0], scores[0])
        if (calibration != null) scores = scores.mapIndexed(calibration::apply)
        val least = minScore
        val kept = scores.indices.filter {
            isKept(it, classes) && if (least == null) !scores[it].isNaN() else scores[it] > least
        }
        return (if (count == null) kept else best(count, kept, scores))
            .map { Category(it, labelOf(it, labels), scores[it], head) }
    }

    /** In one pass, in which most classes are compared only with the last of the best so far. */
    private fun best(count: Int, indices: List<Int>, scores: List<Double>): List<Int> {
        val best = ArrayList<Int>()
        for (index in indices) {
            val place = best.indexOfLast { scores[it] >= scores[index] } + 1
            if (place < count) best.add(place, index)
            if (best.size > count) best.removeAt(count)
        }
        return best
    }
}
