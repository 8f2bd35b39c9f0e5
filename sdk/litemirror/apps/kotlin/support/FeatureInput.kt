package litemirror

import kotlin.math.abs

/**
 * Writes the features of one channel into a tensor of [shape], whose time axis may be -1. A window
 * has [samples]. Without those, it is as long as the hop, or else as the sound.
 */
internal class FeatureInput(
    sampleRate: Int,
    samples: Int? = null,
    private val shape: List<Int>,
    hopFrames: Int? = null,
    features: SoundFeatures,
) : SoundWindows(sampleRate, 1, samples ?: hopFrames, hopFrames) {
    private val extractor = FeatureExtractor(features, sampleRate)

    /** Writes one window. A shorter sound is followed by silence. */
    fun write(samples: FloatArray, tensor: TensorData) {
        val reals = extractor.compute(padded(samples))
        val values = FloatArray(reals.size) { tensor.spec.quantize(reals[it].toFloat()) }
        tensor.store(values, shape.map { if (it == -1) values.size / abs(shape.product()) else it })
    }
}
