package litemirror

import kotlin.math.abs
import kotlin.math.round

/** Writes a waveform into a tensor of [shape]. A time axis of -1 takes a sound of any length. */
internal class SoundInput(
    sampleRate: Int,
    private val channels: Int,
    private val shape: List<Int>,
    private val channelsFirst: Boolean = false,
    hopFrames: Int? = null,
) : SoundWindows(
    sampleRate,
    channels,
    fixedFrames = if (-1 in shape) hopFrames else shape.product() / channels,
    hopFrames = hopFrames,
) {
    private var values = FloatArray(0)

    /** Writes one window. A shorter sound is followed by silence. */
    fun write(samples: FloatArray, tensor: TensorData) {
        val window = padded(samples)
        val frames = window.size / channels
        if (values.size != window.size) values = FloatArray(window.size)
        for (at in values.indices) {
            val target = if (channelsFirst) at % channels * frames + at / channels else at
            values[target] = stored(window[at], tensor.spec)
        }
        tensor.store(values, shape.map { if (it == -1) values.size / abs(shape.product()) else it })
    }

    private fun stored(sample: Float, spec: TensorSpec): Float {
        val isPcm = spec.dataType == TensorDataType.INT16 && spec.scale == 0f
        return if (isPcm) round(sample * 32768).coerceIn(-32768f, 32767f) else spec.quantize(sample)
    }
}
