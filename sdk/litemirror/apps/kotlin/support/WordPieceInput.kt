package litemirror

import java.text.Normalizer

/**
 * BERT's tokenizer. It splits a text into words and those into the longest pieces that it knows,
 * between `[CLS]` and `[SEP]`, and cuts them to [maxTokens]. With a [padId], they fill as many.
 *
 * Each item of [vocabulary] is an id, a space and a piece.
 */
internal class WordPieceInput(
    vocabulary: List<String>,
    private val lowercase: Lowercase,
    private val maxTokens: Int,
    private val padId: Int?,
) {
    /** ALL also removes accents. ASCII is the Task library's way, which cleans nothing up. */
    enum class Lowercase { NONE, ASCII, ALL }

    enum class Role { IDS, MASK, SEGMENT_IDS }

    private val ids =
        vocabulary.associate { it.substringAfter(' ') to it.substringBefore(' ').toInt() }
    private val isTaskLibrary = lowercase == Lowercase.ASCII
    private val specialWords = SPECIAL_WORDS.filter { it in ids && !isTaskLibrary }

    /** The ids, with no padding. */
    fun tokenize(text: String): List<Int> {
        val tokens = mutableListOf<Int>()
        var start = 0
        while (start < text.length && tokens.size < maxTokens) {
            val (end, special) = text.findAnyOf(specialWords, start) ?: (text.length to null)
            val words = words(normalized(text.substring(start, end)))
            tokens += words.take(maxTokens).flatMap(::pieces)
            if (special != null) tokens += ids.getValue(special)
            start = end + special.orEmpty().length
        }
        return listOf(ids.getValue("[CLS]")) + tokens.take(maxTokens - 2) + ids.getValue("[SEP]")
    }

    fun write(tokens: List<Int>, role: Role, tensor: TensorData) {
        val values = FloatArray(if (padId == null) tokens.size else maxTokens) { at ->
            when (role) {
                Role.IDS -> (tokens.getOrNull(at) ?: padId ?: 0).toFloat()
                Role.MASK -> if (at < tokens.size) 1f else 0f
                Role.SEGMENT_IDS -> 0f
            }
        }
        tensor.store(values, List(tensor.spec.shape.size - 1) { 1 } + values.size)
    }

    private fun normalized(text: String): List<Int> {
        val points = pointsOf(text)
        if (isTaskLibrary) return points.map { if (it in 'A'.code..'Z'.code) it + 32 else it }
        val clean = points.filterNot(::isControl)
        if (lowercase == Lowercase.NONE) return clean
        // Each letter is lowered alone, so a final sigma is no special case.
        return pointsOf(Normalizer.normalize(textOf(clean), Normalizer.Form.NFD))
            .filter { categoryOf(it) != CharCategory.NON_SPACING_MARK }
            .map { Character.toLowerCase(it) }
    }

    /** Spaces separate words. Each punctuation mark and each Chinese character is a word. */
    private fun words(points: List<Int>): List<List<Int>> {
        val words = mutableListOf(mutableListOf<Int>())
        for (point in points) {
            when {
                isSpace(point) -> words.add(mutableListOf())
                isPunctuation(point) || IDEOGRAPHS.any { point in it } ->
                    words.addAll(listOf(mutableListOf(point), mutableListOf()))
                else -> words.last().add(point)
            }
        }
        return words.filter { it.isNotEmpty() }
    }

    /** A word of which any part is unknown is unknown as a whole. */
    private fun pieces(word: List<Int>): List<Int> {
        val unknown = listOf(ids.getValue("[UNK]"))
        val length = if (isTaskLibrary) textOf(word).encodeToByteArray().size else word.size
        if (length > LONGEST_WORD) return unknown
        val pieces = mutableListOf<Int>()
        var start = 0
        while (start < word.size) {
            val prefix = if (start == 0) "" else "##"
            fun idUpTo(end: Int) = ids[prefix + textOf(word.subList(start, end))]
            val end = (word.size downTo start + 1).find { idUpTo(it) != null } ?: return unknown
            pieces += checkNotNull(idUpTo(end))
            start = end
        }
        return pieces
    }

    private fun isSpace(point: Int): Boolean =
        if (isTaskLibrary) point in ASCII_SPACES else point in ASCII_SPACES || isIn("Z", point)

    private fun isControl(point: Int): Boolean = when (point) {
        '\t'.code, '\n'.code, '\r'.code -> false
        0xFFFD -> true
        else -> isIn("C", point) && categoryOf(point) != CharCategory.UNASSIGNED
    }

    private fun isPunctuation(point: Int): Boolean =
        if (point in '!'.code..'~'.code) !Character.isLetterOrDigit(point) else isIn("P", point)

    /** Whether a character's Unicode category begins with this letter. */
    private fun isIn(group: String, point: Int): Boolean = categoryOf(point).code.startsWith(group)

    private fun categoryOf(point: Int) = CharCategory.valueOf(Character.getType(point))

    /** Android has `String.codePoints` only from API 24. */
    private fun pointsOf(text: String): List<Int> = buildList {
        var at = 0
        while (at < text.length) {
            add(text.codePointAt(at))
            at += Character.charCount(text.codePointAt(at))
        }
    }

    private fun textOf(points: List<Int>) = String(points.toIntArray(), 0, points.size)

    private companion object {
        const val LONGEST_WORD = 100
        val SPECIAL_WORDS = listOf("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
        val ASCII_SPACES = " \t\n\r\u000C".map { it.code }
        val IDEOGRAPHS = listOf(
            0x3400..0x4DBF,
            0x4E00..0x9FFF,
            0xF900..0xFAFF,
            0x20000..0x2A6DF,
            0x2A700..0x2B81F,
            0x2B920..0x2CEAF,
            0x2F800..0x2FA1F,
        )
    }
}
