package litemirror

import android.content.res.AssetManager
import com.google.ai.edge.litert.Accelerator
import com.google.ai.edge.litert.CompiledModel
import com.google.ai.edge.litert.Environment
import com.google.ai.edge.litert.LiteRtException
import com.google.ai.edge.litert.TensorBuffer
import com.google.ai.edge.litert.TensorType

enum class TensorDataType { BOOL, UINT8, INT8, INT16, INT32, INT64, FLOAT32 }

internal val Graph.usesGpu: Boolean
    get() = (engine as? CompiledModelEngine)?.usesGpu ?: false

/**
 * Runs a graph on LiteRT's `CompiledModel`. The model is at [path] among the [assets], or without
 * those on the disk.
 *
 * The binding cannot resize a tensor. It tells neither a tensor's quantization nor the shape of a
 * uint8 one, whose values and bytes [check] counts instead.
 */
internal class CompiledModelEngine(
    private val graph: GraphSpec,
    private val assets: AssetManager?,
    private val path: String,
    preferGpu: Boolean,
    private val numThreads: Int,
    private val gpuFloat16: Boolean,
) : ModelEngine {
    private val environment = Environment.create()
    private val onGpu = if (preferGpu) compileForGpu() else null
    val usesGpu = onGpu != null
    private val model = runCatching { onGpu ?: compile(Accelerator.CPU) }
        .onFailure { environment.close() }
        .getOrThrow()
    private val inputBuffers = mutableListOf<TensorBuffer>()
    private val outputBuffers = mutableListOf<TensorBuffer>()

    override fun check(): List<List<Int>> {
        try {
            createBuffers()
            graph.checkCounts(inputBuffers.size, outputBuffers.size)
            checkTensors()
        } catch (error: LiteRtException) {
            throw IllegalArgumentException(error.message, error)
        }
        return graph.inputs.map { it.shape }
    }

    override fun run(inputs: List<TensorData>, outputs: List<TensorData>) {
        inputs.zip(inputBuffers, ::write)
        if (graph.signature == null) {
            model.run(inputBuffers, outputBuffers)
        } else {
            val namedInputs = graph.inputs.map { it.name }.zip(inputBuffers).toMap()
            val namedOutputs = graph.outputs.map { it.name }.zip(outputBuffers).toMap()
            model.run(namedInputs, namedOutputs, graph.signature)
        }
        outputBuffers.zip(outputs, ::read)
    }

    override fun close() {
        (inputBuffers + outputBuffers).forEach { it.close() }
        model.close()
        environment.close()
    }

    /** Null if there is no GPU, or if it refuses the model. */
    private fun compileForGpu(): CompiledModel? {
        if (Accelerator.GPU !in environment.getAvailableAccelerators()) return null
        return try {
            compile(Accelerator.GPU, Accelerator.CPU)
        } catch (refusal: LiteRtException) {
            null
        }
    }

    private fun compile(vararg accelerators: Accelerator): CompiledModel {
        val options = CompiledModel.Options(*accelerators)
        options.cpuOptions = CompiledModel.CpuOptions(numThreads = numThreads)
        if (Accelerator.GPU in accelerators) {
            val precision = if (gpuFloat16) {
                CompiledModel.GpuOptions.Precision.FP16
            } else {
                CompiledModel.GpuOptions.Precision.FP32
            }
            options.gpuOptions = CompiledModel.GpuOptions(precision = precision)
        }
        if (assets == null) return CompiledModel.create(path, options, environment)
        return CompiledModel.create(assets, path, options, environment)
    }

    /** A signature has an order of its own, so its buffers go by their names. */
    private fun createBuffers() {
        val signature = graph.signature
        if (signature == null) {
            inputBuffers += model.createInputBuffers()
            outputBuffers += model.createOutputBuffers()
        } else {
            graph.inputs.mapTo(inputBuffers) { model.createInputBuffer(it.name, signature) }
            graph.outputs.mapTo(outputBuffers) { model.createOutputBuffer(it.name, signature) }
        }
    }

    /** An empty key stands for the first signature, which the binding makes up if need be. */
    private fun checkTensors() {
        val key = graph.signature.orEmpty()
        for ((at, spec) in graph.inputs.withIndex()) {
            val bytes = model.getInputBufferRequirements(spec.name, key).bufferSize
            val type = typeOrNull { model.getInputTensorType(spec.name, key) }
            checkTensor("input $at", spec, inputBuffers[at], bytes, type)
        }
        for ((at, spec) in graph.outputs.withIndex()) {
            val bytes = model.getOutputBufferRequirements(spec.name, key).bufferSize
            val type = typeOrNull { model.getOutputTensorType(spec.name, key) }
            checkTensor("output $at", spec, outputBuffers[at], bytes, type)
        }
    }

    /** The binding throws for a type that it has no name for, such as uint8. */
    private fun typeOrNull(read: () -> TensorType): TensorType? = try {
        read()
    } catch (unnamed: LiteRtException) {
        null
    }

    private fun checkTensor(
        label: String,
        spec: TensorSpec,
        buffer: TensorBuffer,
        bytes: Int,
        type: TensorType?,
    ) {
        val count = buffer.readInt8().size // It reads a byte for each value.
        require(count == spec.shape.product()) {
            "$label has $count values, and not the shape ${spec.shape}"
        }
        val dataType = when (type?.elementType) {
            TensorType.ElementType.FLOAT -> TensorDataType.FLOAT32
            TensorType.ElementType.INT64 -> TensorDataType.INT64
            TensorType.ElementType.INT -> TensorDataType.INT32
            TensorType.ElementType.INT8 -> TensorDataType.INT8
            TensorType.ElementType.BOOLEAN -> TensorDataType.BOOL
            // A GPU's buffers are padded, so their bytes tell nothing.
            else -> TensorDataType.UINT8.takeIf { usesGpu || bytes == count }
        }
        require(dataType == spec.dataType) {
            "$label is ${dataType ?: "of another type"}, and not ${spec.dataType}"
        }
        // This is the file's shape, which may be left open or lack its axes of size 1.
        val declared = type?.layout?.dimensions.orEmpty()
        val sizes = declared.filter { it > 1 }
        require(sizes.product() != count || sizes == spec.shape.filter { it > 1 }) {
            "$label has the shape $declared, and not ${spec.shape}"
        }
    }

    private fun write(tensor: TensorData, buffer: TensorBuffer) {
        val bytes = tensor.bytes()
        when (tensor.spec.dataType) {
            TensorDataType.FLOAT32 -> buffer.writeFloat(tensor.sharedFloats())
            TensorDataType.INT64 -> buffer.writeLong(tensor.longs())
            TensorDataType.INT32 -> buffer.writeInt(IntArray(tensor.size) { bytes.getInt() })
            else -> buffer.writeInt8(ByteArray(tensor.size).also(bytes::get))
        }
    }

    private fun read(buffer: TensorBuffer, tensor: TensorData) {
        when (tensor.spec.dataType) {
            TensorDataType.FLOAT32 -> tensor.put(buffer.readFloat())
            TensorDataType.INT64 -> tensor.put(buffer.readLong())
            TensorDataType.INT32 -> tensor.put(buffer.readInt())
            else -> tensor.put(buffer.readInt8())
        }
    }
}
