package litemirror

import android.content.res.AssetManager
import com.google.ai.edge.litert.Accelerator
import com.google.ai.edge.litert.CompiledModel
import com.google.ai.edge.litert.Environment
import com.google.ai.edge.litert.LiteRtException
import com.google.ai.edge.litert.TensorBuffer

enum class TensorDataType { BOOL, UINT8, INT8, INT16, INT32, INT64, FLOAT32 }

internal val Graph.usesGpu: Boolean
    get() = (engine as? CompiledModelEngine)?.usesGpu ?: false

/**
 * Runs a graph on LiteRT's `CompiledModel`. The model is at [path] among the [assets], or without
 * those on the disk.
 *
 * The binding cannot resize a tensor. It tells neither a tensor's quantization nor every type, so
 * [check] can only count the values.
 */
internal class CompiledModelEngine(
    private val graph: GraphSpec,
    private val assets: AssetManager?,
    private val path: String,
    preferGpu: Boolean,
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
        } catch (error: LiteRtException) {
            throw IllegalArgumentException(error.message, error)
        }
        graph.checkCounts(inputBuffers.size, outputBuffers.size)
        checkSizes("input", graph.inputs, inputBuffers)
        checkSizes("output", graph.outputs, outputBuffers)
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

    private fun checkSizes(kind: String, specs: List<TensorSpec>, buffers: List<TensorBuffer>) {
        for ((at, spec) in specs.withIndex()) {
            val count = buffers[at].readInt8().size // It reads a byte for each value.
            require(count == spec.shape.product()) {
                "$kind $at has $count values, and not the shape ${spec.shape}"
            }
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
