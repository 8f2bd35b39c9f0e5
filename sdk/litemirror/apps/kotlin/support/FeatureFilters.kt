package litemirror

import kotlin.math.PI
import kotlin.math.cos
import kotlin.math.exp
import kotlin.math.ln
import kotlin.math.log10
import kotlin.math.pow
import kotlin.math.sin
import kotlin.math.sqrt

/** The weights of a sum over the values from [first] on. */
internal class WeightedSum(private val first: Int, private val weights: DoubleArray) {
    fun of(values: DoubleArray): Double {
        var sum = 0.0
        for (at in weights.indices) sum += weights[at] * values[first + at]
        return sum
    }
}

/** A weight for each sample of a frame's span. */
internal fun SoundFeatures.windowWeights(): DoubleArray {
    val weights = DoubleArray(span)
    val period = if (isSymmetric) winLength - 1 else winLength
    for (at in 0..<winLength) {
        val cosine = cos(2 * PI * at / period)
        weights[(span - winLength) / 2 + at] = when (window) {
            SoundFeatures.Window.HANN -> 0.5 - 0.5 * cosine
            SoundFeatures.Window.HAMMING -> 0.54 - 0.46 * cosine
            SoundFeatures.Window.POVEY -> (0.5 - 0.5 * cosine).pow(0.85)
            SoundFeatures.Window.RECTANGULAR -> 1.0
        }
    }
    return weights
}

/** A triangle over the frequencies for each mel band, with sides straight in the style's unit. */
internal fun SoundFeatures.melFilters(sampleRate: Int): List<WeightedSum> {
    val hertz = List(nFft / 2 + 1) { it.toDouble() * sampleRate / nFft }
    val step = (toMels(fmax) - toMels(fmin)) / (nMels + 1)
    val melEdges = List(nMels + 1) { it * step + toMels(fmin) } + toMels(fmax)
    val hertzEdges = melEdges.map(::toHertz)
    val (places, edges) = when (style) {
        SoundFeatures.Style.PYTHON_SPEECH_FEATURES -> {
            val binEdges = hertzEdges.map { Math.floor((nFft + 1) * it / sampleRate) }
            hertz.indices.map { it.toDouble() } to binEdges
        }
        SoundFeatures.Style.TF_SIGNAL, SoundFeatures.Style.TF_AUDIO, SoundFeatures.Style.KALDI ->
            hertz.map(::toMels) to melEdges
        else -> hertz to hertzEdges
    }
    val skipsLowBins = style == SoundFeatures.Style.TF_AUDIO
    val lowestBin = if (skipsLowBins) (1.5 + fmin * nFft / sampleRate).toInt() else 0
    return List(nMels) { band ->
        val (left, peak, right) = edges.subList(band, band + 3)
        val height = if (melNorm) 2 / (hertzEdges[band + 2] - hertzEdges[band]) else 1.0
        val bins = (lowestBin..<places.size).filter { places[it] >= left && places[it] < right }
        val weights = bins.map(places::get).map { x ->
            height * if (x < peak) (x - left) / (peak - left) else (right - x) / (right - peak)
        }
        WeightedSum(bins.firstOrNull() ?: 0, weights.toDoubleArray())
    }
}

/** A cosine over the mel bands for each coefficient, with its lifter. */
internal fun SoundFeatures.cosines(): List<WeightedSum> = List(nMfcc) { order ->
    var scale = sqrt(2.0 / nMels)
    val isTensorFlow = style in setOf(SoundFeatures.Style.TF_SIGNAL, SoundFeatures.Style.TF_AUDIO)
    if (order == 0 && !isTensorFlow) scale /= sqrt(2.0)
    val number = if (style == SoundFeatures.Style.LIBROSA) order + 1 else order
    if (lifter > 0) scale *= 1 + lifter / 2 * sin(PI * number / lifter)
    WeightedSum(0, DoubleArray(nMels) { scale * cos(PI * order * (it + 0.5) / nMels) })
}

private val SLANEY_LOG_STEP = ln(6.4) / 27

private fun SoundFeatures.toMels(hertz: Double): Double = when {
    melScale == SoundFeatures.MelScale.HTK -> 2595 * log10(1 + hertz / 700)
    hertz < 1000 -> 3 * hertz / 200
    else -> 15 + ln(hertz / 1000) / SLANEY_LOG_STEP
}

private fun SoundFeatures.toHertz(mels: Double): Double = when {
    melScale == SoundFeatures.MelScale.HTK -> 700 * (10.0.pow(mels / 2595) - 1)
    mels < 15 -> 200 * mels / 3
    else -> 1000 * exp((mels - 15) * SLANEY_LOG_STEP)
}
