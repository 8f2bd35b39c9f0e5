package litemirror

import java.io.Closeable
import java.nio.ByteBuffer
import org.tensorflow.lite.DataType
import org.tensorflow.lite.Interpreter
import org.tensorflow.lite.Tensor

/** An output that becomes an input of the next run. That input starts as zeros. */
internal class StateLink(val output: Int, val input: Int)

/**
 * Runs a model's primary graph, or that of a [signature], once it has checked that the tensors are
 * the expected ones. A signature's tensors are found by name, the primary graph's by position.
 */
internal class Graph(
    private val model: ByteBuffer,
    private val options: Interpreter.Options,
    inputs: List<TensorSpec>,
    outputs: List<TensorSpec>,
    private val signature: String? = null,
    private val state: List<StateLink> = emptyList(),
    private val hasVariables: Boolean = false,
) : Closeable {
    val inputs = inputs.map(::TensorData)
    val outputs = outputs.map(::TensorData)
    private var interpreter: Interpreter? = open()
    private var hasRun = false

    /** The shape with which each of the state's inputs starts. */
    private val firstShapes = state.map { opened().input(it.input).shape().toList() }

    init {
        reset()
    }

    /** Runs on what [inputs] hold, and returns [outputs]. */
    fun invoke(): List<TensorData> {
        val interpreter = opened()
        if (hasRun) state.forEach { feedBack(outputs[it.output], inputs[it.input]) }
        if (signature == null) invokePrimary(interpreter) else invokeSignature(interpreter)
        outputs.forEachIndexed { at, output -> read(interpreter.output(at), output) }
        hasRun = true
        return outputs
    }

    /** Forgets earlier runs. Only a new interpreter forgets every kind of variable. */
    fun reset() {
        opened()
        for ((link, shape) in state.zip(firstShapes)) {
            val input = inputs[link.input]
            input.store(FloatArray(shape.product()) { input.spec.quantize(0f) }, shape)
        }
        if (hasVariables && hasRun) {
            close()
            interpreter = open()
        }
        hasRun = false
    }

    override fun close() {
        interpreter?.close()
        interpreter = null
    }

    private fun opened(): Interpreter = checkNotNull(interpreter) { "The model has been closed" }

    private fun open(): Interpreter {
        val opened = Interpreter(model, options)
        try {
            checkTensors(opened)
        } catch (error: IllegalArgumentException) {
            opened.close()
            val message = "This is not the model that the code was generated for: ${error.message}"
            throw IllegalArgumentException(message, error)
        }
        return opened
    }

    private fun checkTensors(interpreter: Interpreter) {
        val inputCount = signature?.let { interpreter.getSignatureInputs(it).size }
        val outputCount = signature?.let { interpreter.getSignatureOutputs(it).size }
        checkCount("inputs", inputCount ?: interpreter.inputTensorCount, inputs.size)
        checkCount("outputs", outputCount ?: interpreter.outputTensorCount, outputs.size)
        for (at in inputs.indices) checkTensor("input $at", interpreter.input(at), inputs[at].spec)
        for (at in outputs.indices) {
            checkTensor("output $at", interpreter.output(at), outputs[at].spec)
        }
    }

    private fun checkCount(kind: String, found: Int, expected: Int) {
        require(found == expected) { "it has $found $kind, not $expected" }
    }

    private fun checkTensor(label: String, tensor: Tensor, spec: TensorSpec) {
        val shape = tensor.shape().toList()
        require(tensor.dataType() == spec.dataType && spec.accepts(shape)) {
            "$label is ${tensor.dataType()} $shape, not ${spec.dataType} ${spec.shape}"
        }
        val found = tensor.quantizationParams()
        val hasSameZero = spec.scale == 0f || found.zeroPoint == spec.zeroPoint
        require(spec.dataType == DataType.FLOAT32 || (found.scale == spec.scale && hasSameZero)) {
            "$label has scale ${found.scale} and zero point ${found.zeroPoint}, " +
                "not ${spec.scale} and ${spec.zeroPoint}"
        }
    }

    private fun invokePrimary(interpreter: Interpreter) {
        for ((at, input) in inputs.withIndex()) {
            val shape = input.shape.toIntArray()
            val fits = shape.contentEquals(interpreter.input(at).shape())
            if (!fits) interpreter.resizeInput(at, shape)
        }
        val buffers = Array(inputs.size) { inputs[it].bytes() }
        interpreter.runForMultipleInputsOutputs(buffers, emptyMap())
    }

    private fun invokeSignature(interpreter: Interpreter) {
        val named = inputs.withIndex().associate { (at, input) ->
            val fits = input.shape == interpreter.input(at).shape().toList()
            input.spec.name to if (fits) input.bytes() else nested(input)
        }
        interpreter.runSignature(named, emptyMap(), signature)
    }

    private fun feedBack(output: TensorData, input: TensorData) {
        if (output.spec.scale == input.spec.scale &&
            output.spec.zeroPoint == input.spec.zeroPoint
        ) {
            input.putOutput(output.bytes(), output.shape)
        } else {
            val reals = output.sharedFloats()
            input.store(FloatArray(reals.size) { input.spec.quantize(reals[it]) }, output.shape)
        }
    }

    /** An empty tensor has no buffer to read. */
    private fun read(tensor: Tensor, output: TensorData) {
        val data = if (tensor.numBytes() == 0) ByteBuffer.allocate(0) else tensor.asReadOnlyBuffer()
        output.putOutput(data, tensor.shape().toList())
    }

    private fun Interpreter.input(at: Int): Tensor =
        signature?.let { getInputTensorFromSignature(inputs[at].spec.name, it) }
            ?: getInputTensor(at)

    private fun Interpreter.output(at: Int): Tensor =
        signature?.let { getOutputTensorFromSignature(outputs[at].spec.name, it) }
            ?: getOutputTensor(at)
}

/** The values as nested arrays, the only form for which the binding resizes a signature's input. */
private fun nested(tensor: TensorData): Any {
    val bytes = tensor.bytes()
    fun level(shape: List<Int>): Any {
        val count = shape.first()
        if (shape.size > 1) {
            val rows = List(count) { level(shape.drop(1)) }
            val array = java.lang.reflect.Array.newInstance(rows.first().javaClass, count)
            rows.forEachIndexed { at, row -> java.lang.reflect.Array.set(array, at, row) }
            return array
        }
        return when (tensor.spec.dataType) {
            DataType.FLOAT32 -> FloatArray(count) { bytes.getFloat() }
            DataType.INT64 -> LongArray(count) { bytes.getLong() }
            DataType.INT32 -> IntArray(count) { bytes.getInt() }
            DataType.INT16 -> ShortArray(count) { bytes.getShort() }
            DataType.BOOL -> BooleanArray(count) { bytes.get().toInt() != 0 }
            else -> ByteArray(count) { bytes.get() }
        }
    }
    require(tensor.size > 0) { "Tensor '${tensor.spec.name}' cannot be empty" }
    return level(tensor.shape)
}
