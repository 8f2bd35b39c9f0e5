package litemirror

import java.nio.ByteBuffer
import org.tensorflow.lite.DataType
import org.tensorflow.lite.Interpreter
import org.tensorflow.lite.Tensor

typealias TensorDataType = DataType

/** Runs a graph on `org.tensorflow.lite.Interpreter`. */
internal class InterpreterEngine(
    private val graph: GraphSpec,
    model: ByteBuffer,
    options: Interpreter.Options,
) : ModelEngine {
    private val interpreter = Interpreter(model, options)
    private val signature = graph.signature

    override fun check(): List<List<Int>> {
        val inputCount = signature?.let { interpreter.getSignatureInputs(it).size }
        val outputCount = signature?.let { interpreter.getSignatureOutputs(it).size }
        graph.checkCounts(
            inputCount ?: interpreter.inputTensorCount,
            outputCount ?: interpreter.outputTensorCount,
        )
        graph.inputs.forEachIndexed { at, spec -> checkTensor("input $at", input(at), spec) }
        graph.outputs.forEachIndexed { at, spec -> checkTensor("output $at", output(at), spec) }
        return graph.inputs.indices.map { input(it).shape().toList() }
    }

    override fun run(inputs: List<TensorData>, outputs: List<TensorData>) {
        if (signature == null) invokePrimary(inputs) else invokeSignature(inputs)
        outputs.forEachIndexed { at, output -> read(output(at), output) }
    }

    override fun close() = interpreter.close()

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

    private fun invokePrimary(inputs: List<TensorData>) {
        for ((at, input) in inputs.withIndex()) {
            val shape = input.shape.toIntArray()
            val fits = shape.contentEquals(input(at).shape())
            if (!fits) interpreter.resizeInput(at, shape)
        }
        val buffers = Array(inputs.size) { inputs[it].bytes() }
        interpreter.runForMultipleInputsOutputs(buffers, emptyMap())
    }

    private fun invokeSignature(inputs: List<TensorData>) {
        val named = inputs.withIndex().associate { (at, input) ->
            val fits = input.shape == input(at).shape().toList()
            input.spec.name to if (fits) input.bytes() else nested(input)
        }
        interpreter.runSignature(named, emptyMap(), signature)
    }

    /** An empty tensor has no buffer to read. */
    private fun read(tensor: Tensor, output: TensorData) {
        val data = if (tensor.numBytes() == 0) ByteBuffer.allocate(0) else tensor.asReadOnlyBuffer()
        output.putOutput(data, tensor.shape().toList())
    }

    private fun input(at: Int): Tensor =
        signature?.let { interpreter.getInputTensorFromSignature(graph.inputs[at].name, it) }
            ?: interpreter.getInputTensor(at)

    private fun output(at: Int): Tensor =
        signature?.let { interpreter.getOutputTensorFromSignature(graph.outputs[at].name, it) }
            ?: interpreter.getOutputTensor(at)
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
