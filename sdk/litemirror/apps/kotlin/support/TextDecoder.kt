package litemirror

/**
 * Reads a line of text by CTC: it takes each step's best class, merges repeats, and then drops the
 * [blank]. A class that the [alphabet] lacks is written as its number, such as "<7>".
 */
internal class TextDecoder(
    private val output: Int,
    private val blank: Blank,
    private val alphabet: List<String> = emptyList(),
) {
    enum class Blank { FIRST, LAST }

    fun decode(item: DecoderItem): String {
        val scores = item.allValues(output)
        val classes = item.shape(output).last()
        val best = List(scores.size / classes) { step -> scores.argmax(step * classes, classes, 1) }
        val merged = best.filterIndexed { step, index -> index != best.getOrNull(step - 1) }
        return merged.map { if (blank == Blank.FIRST) it - 1 else it }
            .filter { it in 0..<classes - 1 }
            .joinToString("") { alphabet.getOrNull(it) ?: "<$it>" }
    }
}
