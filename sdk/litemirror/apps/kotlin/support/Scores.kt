package litemirror

import kotlin.math.exp
import kotlin.math.ln

/** What turns a model's numbers into scores. */
internal enum class Activation {
    NONE,
    SOFTMAX,
    SIGMOID,
    ;

    fun apply(values: List<Double>): List<Double> = when (this) {
        NONE -> values
        SIGMOID -> values.map(::sigmoid)
        SOFTMAX -> {
            val largest = values.maxOrNull() ?: 0.0
            val powers = values.map { exp(it - largest) }
            val total = powers.sum()
            powers.map { it / total }
        }
    }
}

internal fun sigmoid(logit: Double): Double = 1 / (1 + exp(-logit.coerceIn(-100.0, 100.0)))

/**
 * A score becomes scale * sigmoid(slope * transformation(score) + offset).
 *
 * Each class has a row with the scale, the slope, the offset and perhaps a score threshold, between
 * spaces. An empty row, or a score that is not over the least, gives [defaultScore].
 */
internal class Calibration(
    rows: List<String>,
    private val transformation: Transformation,
    private val defaultScore: Double,
) {
    enum class Transformation { IDENTITY, LOG, INVERSE_LOGISTIC }

    private val rows = rows.map { row -> row.split(' ').mapNotNull { it.toDoubleOrNull() } }

    fun apply(index: Int, score: Double): Double {
        val row = rows.getOrNull(index).orEmpty()
        val isCalibrated = row.isNotEmpty() && score > row.getOrElse(3) { Double.NEGATIVE_INFINITY }
        if (!isCalibrated) return defaultScore
        val (scale, slope, offset) = row
        val transformed = when (transformation) {
            Transformation.IDENTITY -> score
            Transformation.LOG -> safeLog(score)
            Transformation.INVERSE_LOGISTIC -> safeLog(score) - safeLog(1 - score)
        }
        return scale * sigmoid(slope * transformed + offset)
    }

    private fun safeLog(probability: Double): Double = ln(maxOf(probability, 1e-16))
}
