package litemirror

/**
 * Reads a row of scores, and that of each of [otherHeads], and keeps those over [minScore].
 *
 * One score with two labels is the second class's, and the first has the rest.
 */
internal class ClassesDecoder(
    private val output: Int,
    private val activation: Activation,
    private val minScore: Double? = null,
    private val calibration: Calibration? = null,
    private val otherHeads: List<ClassesDecoder> = emptyList(),
    private val labels: List<String> = emptyList(),
) {
    fun decode(item: DecoderItem): List<Category> {
        val heads = listOf(this) + otherHeads
        return heads.flatMapIndexed { number, head -> head.categories(item, number) }.ranked()
    }

    private fun categories(item: DecoderItem, head: Int): List<Category> {
        var scores = activation.apply(item.values(output).map { it.toDouble() })
        if (scores.size == 1 && labels.size == 2) scores = listOf(1 - scores[0], scores[0])
        return scores.mapIndexedNotNull { index, given ->
            val score = calibration?.apply(index, given) ?: given
            val isKept = if (minScore == null) !score.isNaN() else score > minScore
            if (isKept) Category(index, labelOf(index, labels), score, head) else null
        }
    }
}
