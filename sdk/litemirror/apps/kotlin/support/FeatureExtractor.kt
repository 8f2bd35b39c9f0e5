package litemirror

import kotlin.math.abs
import kotlin.math.ln
import kotlin.math.log10
import kotlin.math.pow
import kotlin.math.sqrt

/** Computes a spectrogram, mel bands or MFCCs in doubles, with the same steps as litemirror. */
internal class FeatureExtractor(private val features: SoundFeatures, sampleRate: Int) {
    private val isKaldi = features.style == SoundFeatures.Style.KALDI
    private val window = features.windowWeights()
    private val melFilters = features.melFilters(sampleRate)
    private val cosines = features.cosines()
    private val fourier = FourierTransform(features.nFft)
    private val frame = DoubleArray(features.span)
    private val powers = DoubleArray(features.nFft / 2 + 1)

    /** It keeps the logarithm of silence finite, whatever the settings are. */
    private val floor = maxOf(features.floor, 1e-30)

    /** The features of one channel, in the order of the tensor. */
    fun compute(samples: FloatArray): DoubleArray {
        val signal = amplified(samples)
        if (!isKaldi) emphasize(signal)
        val energies = DoubleArray(features.frameCount(signal.size))
        var rows = List(energies.size) { number ->
            readFrame(signal, number * features.hopLength - features.lead)
            energies[number] = transformFrame()
            if (melFilters.isEmpty()) powers.copyOf() else sums(melFilters, powers)
        }
        features.log?.let { takeLogarithms(rows, it) }
        if (cosines.isNotEmpty()) rows = rows.map { sums(cosines, it) }
        if (features.energy) {
            for (at in rows.indices) rows[at][0] = ln(maxOf(energies[at], floor))
        }
        features.standardize?.let { standardize(rows, it) }
        rows.update { band, value -> (value - features.mean.at(band)) / features.std.at(band) }
        return flattened(pooled(withFrameCount(rows)))
    }

    private fun amplified(samples: FloatArray): DoubleArray {
        val peak = if (features.dividesByMax) samples.max().toDouble() else 0.0
        val divisor = if (peak == 0.0) 1.0 else peak
        return DoubleArray(samples.size) { samples[it] * features.gain / divisor }
    }

    private fun emphasize(values: DoubleArray) {
        for (at in values.lastIndex downTo 1) values[at] -= features.preemphasis * values[at - 1]
    }

    private fun readFrame(signal: DoubleArray, start: Int) {
        for (at in frame.indices) {
            val place = start + at
            frame[at] = if (place in signal.indices) signal[place] else beyond(signal, place)
        }
    }

    /** The sample at a place before or after the sound. */
    private fun beyond(signal: DoubleArray, place: Int): Double {
        val repeatsEdge = when (features.padding) {
            SoundFeatures.Padding.MIRROR -> 1
            SoundFeatures.Padding.REFLECT -> 0
            else -> return 0.0
        }
        val period = maxOf(2 * (signal.lastIndex + repeatsEdge), 1)
        val folded = place.mod(period)
        return signal[if (folded < signal.size) folded else period - repeatsEdge - folded]
    }

    /** Fills [powers] from [frame], and returns the frame's energy. */
    private fun transformFrame(): Double {
        val kaldisEnergy = if (isKaldi) prepareAsKaldi() else null
        for (at in frame.indices) frame[at] *= window[at]
        fourier.squaredMagnitudes(frame, powers)
        val isScaled = features.style == SoundFeatures.Style.PYTHON_SPEECH_FEATURES
        for (at in powers.indices) {
            if (features.power != 2.0) powers[at] = powers[at].pow(features.power / 2)
            if (isScaled) powers[at] /= features.nFft
        }
        return kaldisEnergy ?: powers.sum()
    }

    /** Removes the frame's mean and emphasizes within it. Returns the energy between the two. */
    private fun prepareAsKaldi(): Double {
        val mean = frame.average()
        for (at in frame.indices) frame[at] -= mean
        val energy = frame.sumOf { it * it }
        emphasize(frame)
        frame[0] -= features.preemphasis * frame[0]
        return energy
    }

    private fun takeLogarithms(rows: List<DoubleArray>, log: SoundFeatures.Log) {
        rows.update { _, value ->
            val floored = maxOf(value + features.logOffset, floor)
            when (log) {
                SoundFeatures.Log.LN -> ln(floored)
                SoundFeatures.Log.DB -> 10 * log10(floored)
                SoundFeatures.Log.AMPLITUDE_DB -> 20 * log10(floored)
            }
        }
        val greatest = rows.maxOf { it.max() }
        if (features.topDb != null && log != SoundFeatures.Log.LN) {
            val least = greatest - features.topDb
            rows.update { _, value -> maxOf(value, least) }
        }
        if (features.ref != null) rows.update { _, value -> value - greatest }
    }

    /** A deviation that is only rounding belongs to equal values, which become 0. */
    private fun standardize(rows: List<DoubleArray>, over: SoundFeatures.Standardize) {
        val rounding = 1e-12 * rows.maxOf { row -> row.maxOf { abs(it) } }
        val isWhole = over == SoundFeatures.Standardize.ALL
        val groups = if (isWhole) listOf(flattened(rows)) else columns(rows)
        val means = groups.map { it.average() }
        val deviations = groups.zip(means) { group, mean ->
            val deviation = sqrt(group.sumOf { (it - mean) * (it - mean) } / group.size)
            if (deviation <= rounding) 1.0 else deviation
        }
        rows.update { band, value -> (value - means.at(band)) / deviations.at(band) }
    }

    private fun withFrameCount(rows: List<DoubleArray>): List<DoubleArray> =
        List(features.frames ?: rows.size) { rows.getOrNull(it) ?: DoubleArray(rows[0].size) }

    private fun pooled(rows: List<DoubleArray>): List<DoubleArray> = when (features.pool) {
        SoundFeatures.Pool.MEAN -> listOf(columns(rows).map { it.average() }.toDoubleArray())
        SoundFeatures.Pool.MAX -> listOf(columns(rows).map { it.max() }.toDoubleArray())
        null -> rows
    }

    private fun flattened(rows: List<DoubleArray>): DoubleArray {
        val lines = if (features.timeFirst) rows else columns(rows)
        val length = lines[0].size
        return DoubleArray(lines.size * length) { lines[it / length][it % length] }
    }

    private fun columns(rows: List<DoubleArray>): List<DoubleArray> =
        List(rows[0].size) { band -> DoubleArray(rows.size) { rows[it][band] } }

    private fun sums(filters: List<WeightedSum>, values: DoubleArray) =
        DoubleArray(filters.size) { filters[it].of(values) }

    /** One number serves all bands. */
    private fun List<Double>.at(band: Int): Double = this[band % size]

    private inline fun List<DoubleArray>.update(change: (band: Int, value: Double) -> Double) {
        for (row in this) for (band in row.indices) row[band] = change(band, row[band])
    }
}
