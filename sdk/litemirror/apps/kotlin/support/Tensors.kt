package litemirror

import java.nio.ByteBuffer
import java.nio.ByteOrder
import kotlin.math.truncate
import kotlin.math.withSign

/** An input or output of a model. A dynamic axis is -1, and a scale of 0 means not quantized. */
data class TensorSpec(
    val name: String,
    val dataType: TensorDataType,
    val shape: List<Int>,
    val scale: Float = 0f,
    val zeroPoint: Int = 0,
) {
    internal val elementBytes: Int
        get() = when (dataType) {
            TensorDataType.INT64 -> 8
            TensorDataType.FLOAT32, TensorDataType.INT32 -> 4
            TensorDataType.INT16 -> 2
            else -> 1
        }

    internal fun accepts(sizes: List<Int>): Boolean =
        sizes.size == shape.size && shape.indices.all { shape[it] == -1 || shape[it] == sizes[it] }

    /** The shape that holds [count] values, with the first dynamic axis as long as is needed. */
    internal fun shapeFor(count: Int): List<Int> {
        val sizes = shape.map { if (it == -1) 1 else it }.toMutableList()
        if (-1 in shape) sizes[shape.indexOf(-1)] = count / maxOf(sizes.product(), 1)
        return sizes
    }

    /** The number that the tensor stores for [real]. Halves round away from zero. */
    internal fun quantize(real: Float): Float {
        if (scale == 0f) return real
        val steps = (real / scale).toDouble()
        val stored = truncate(steps + 0.5.withSign(steps)) + zeroPoint
        val levels = Math.scalb(1.0, 8 * elementBytes)
        val lowest = if (dataType == TensorDataType.UINT8) 0.0 else -levels / 2
        return stored.coerceIn(lowest, lowest + levels - 1).toFloat()
    }
}

/** A tensor's values, in a buffer that is made anew only when their number changes. */
class TensorData internal constructor(val spec: TensorSpec) {
    var shape: List<Int> = spec.shape.map { if (it == -1) 1 else it }
        private set

    /** The number of values. */
    val size: Int
        get() = shape.product()

    private var buffer = allocate()
    private var reals = FloatArray(0)

    /** The tensor's bytes, in a view that starts at the first one. */
    fun bytes(): ByteBuffer = buffer.duplicate().order(ByteOrder.nativeOrder())

    /** The real values, dequantized if need be. */
    fun floats(): FloatArray = sharedFloats().copyOf()

    /** The integers of an integer tensor as they are stored, or 0 and 1 for booleans. */
    fun longs(): LongArray = LongArray(size, ::integerAt)

    /** [floats] without the copy: the next call fills the same array. */
    internal fun sharedFloats(): FloatArray {
        if (reals.size != size) reals = FloatArray(size)
        if (spec.dataType == TensorDataType.FLOAT32) {
            bytes().asFloatBuffer().get(reals)
        } else {
            val scale = if (spec.scale == 0f) 1f else spec.scale
            for (at in reals.indices) reals[at] = (integerAt(at) - spec.zeroPoint) * scale
        }
        return reals
    }

    internal fun put(values: FloatArray, sizes: List<Int> = spec.shapeFor(values.size)) {
        resize(sizes, values.size).asFloatBuffer().put(values)
    }

    internal fun put(values: LongArray, sizes: List<Int> = spec.shapeFor(values.size)) {
        resize(sizes, values.size).asLongBuffer().put(values)
    }

    internal fun put(values: IntArray, sizes: List<Int> = spec.shapeFor(values.size)) {
        resize(sizes, values.size).asIntBuffer().put(values)
    }

    internal fun put(values: ShortArray, sizes: List<Int> = spec.shapeFor(values.size)) {
        resize(sizes, values.size).asShortBuffer().put(values)
    }

    internal fun put(values: ByteArray, sizes: List<Int> = spec.shapeFor(values.size)) {
        resize(sizes, values.size).put(values)
    }

    internal fun put(values: BooleanArray, sizes: List<Int> = spec.shapeFor(values.size)) {
        put(ByteArray(values.size) { if (values[it]) 1 else 0 }, sizes)
    }

    /**
     * Copies what a run gave. The binding keeps an output's old shape if its size depends on the
     * input's values, and some files do not mark such an axis as dynamic.
     */
    internal fun putOutput(data: ByteBuffer, reported: List<Int>) {
        val count = data.remaining() / spec.elementBytes
        val shapes = listOf(reported, spec.shapeFor(count), listOf(count))
        reshape(shapes.first { it.product() == count }).put(data)
    }

    /** Stores [numbers] in the tensor's own type, for which they are already quantized. */
    internal fun store(numbers: FloatArray, sizes: List<Int> = spec.shapeFor(numbers.size)) {
        val target = resize(sizes, numbers.size)
        when (spec.dataType) {
            TensorDataType.FLOAT32 -> target.asFloatBuffer().put(numbers)
            TensorDataType.INT64 -> numbers.forEach { target.putLong(it.toLong()) }
            TensorDataType.INT32 -> numbers.forEach { target.putInt(it.toInt()) }
            TensorDataType.INT16 -> numbers.forEach { target.putShort(it.toInt().toShort()) }
            else -> numbers.forEach { target.put(it.toInt().toByte()) }
        }
    }

    internal fun copy(): TensorData = TensorData(spec).also { it.putOutput(bytes(), shape) }

    private fun integerAt(at: Int): Long = when (spec.dataType) {
        TensorDataType.INT64 -> buffer.getLong(8 * at)
        TensorDataType.INT32 -> buffer.getInt(4 * at).toLong()
        TensorDataType.INT16 -> buffer.getShort(2 * at).toLong()
        TensorDataType.INT8 -> buffer.get(at).toLong()
        TensorDataType.UINT8, TensorDataType.BOOL -> buffer.get(at).toLong() and 0xFF
        else -> error("Tensor '${spec.name}' is ${spec.dataType}, not an integer type")
    }

    private fun resize(sizes: List<Int>, count: Int): ByteBuffer {
        require(spec.accepts(sizes) && sizes.product() == count) {
            "Tensor '${spec.name}' has the shape ${spec.shape}; got $count values for $sizes"
        }
        return reshape(sizes)
    }

    private fun reshape(sizes: List<Int>): ByteBuffer {
        shape = sizes
        if (buffer.capacity() != size * spec.elementBytes) buffer = allocate()
        return bytes()
    }

    private fun allocate(): ByteBuffer =
        ByteBuffer.allocateDirect(size * spec.elementBytes).order(ByteOrder.nativeOrder())
}

internal fun List<Int>.product(): Int = fold(1, Int::times)
