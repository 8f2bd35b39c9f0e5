package litemirror

import kotlin.math.abs
import kotlin.math.round
import org.tensorflow.lite.DataType

/** The answer for the window that begins [start] seconds into a sound. */
data class Timed<out Answer>(val start: Double, val answer: Answer)

/**
 * Writes samples from -1 to 1, with their channels interleaved, into a tensor of [shape]. A time
 * axis of -1 takes a sound of any length. In a stream, a window begins every [hopFrames].
 */
internal class SoundInput(
    private val sampleRate: Int,
    private val channels: Int,
    private val shape: List<Int>,
    private val channelsFirst: Boolean = false,
    private val hopFrames: Int? = null,
) {
    private val fixedFrames = if (-1 in shape) hopFrames else shape.product() / channels
    private var values = FloatArray(0)

    /** Writes one window. A shorter sound is followed by silence. */
    fun write(samples: FloatArray, tensor: TensorData) {
        val given = frameCount(samples)
        val frames = fixedFrames ?: given
        require(given <= frames) { "The model takes $frames frames, not $given; use stream" }
        if (values.size != frames * channels) values = FloatArray(frames * channels)
        for (at in values.indices) {
            val target = if (channelsFirst) at % channels * frames + at / channels else at
            values[target] = stored(samples.getOrElse(at) { 0f }, tensor.spec)
        }
        tensor.store(values, shape.map { if (it == -1) values.size / abs(shape.product()) else it })
    }

    /** Calls [run] for each window. The last is the first one that reaches the sound's end. */
    fun <Answer> stream(samples: FloatArray, run: (FloatArray) -> Answer): List<Timed<Answer>> {
        val total = frameCount(samples)
        val frames = fixedFrames ?: total
        val hop = hopFrames ?: frames
        val starts = (0..<total step hop).takeWhile { it == 0 || it - hop + frames < total }
        return starts.map { start ->
            val end = minOf(start + frames, total)
            val window = samples.copyOfRange(start * channels, end * channels)
            Timed(start.toDouble() / sampleRate, run(window))
        }
    }

    private fun frameCount(samples: FloatArray): Int {
        require(samples.isNotEmpty() && samples.size % channels == 0) {
            "${samples.size} samples are not one or more frames of $channels channel(s)"
        }
        return samples.size / channels
    }

    private fun stored(sample: Float, spec: TensorSpec): Float {
        require(sample.isFinite()) { "A sample is $sample" }
        val isPcm = spec.dataType == DataType.INT16 && spec.scale == 0f
        return if (isPcm) round(sample * 32768).coerceIn(-32768f, 32767f) else spec.quantize(sample)
    }
}
