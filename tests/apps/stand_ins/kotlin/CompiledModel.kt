package com.google.ai.edge.litert

import android.content.res.AssetManager
import java.io.IOException
import java.nio.ByteBuffer
import java.nio.channels.FileChannel
import java.nio.file.Path
import org.tensorflow.lite.Engine

/**
 * Stands in for the binding's class. As there, a list of buffers is in the signature's order. It is
 * in Kotlin, since its options take named arguments.
 */
class CompiledModel private constructor(content: ByteBuffer) : AutoCloseable {
    class CpuOptions(val numThreads: Int? = null)

    class GpuOptions(val precision: Precision? = null) {
        enum class Precision { DEFAULT, FP16, FP32 }
    }

    class Options(vararg val accelerators: Accelerator) {
        var cpuOptions: CpuOptions? = null
        var gpuOptions: GpuOptions? = null
    }

    private val opened = call("open", content, "", 1, true).map(Engine::number)
    private val handle = opened[0]
    private val counts = mapOf("input" to opened[1], "output" to opened[2])
    private val first = call("signatures", handle).map(Engine::text).firstOrNull().orEmpty()

    fun createInputBuffer(name: String, signature: String) = buffer("input", name, signature)

    fun createOutputBuffer(name: String, signature: String) = buffer("output", name, signature)

    fun createInputBuffers() = keys("input").map { buffer("input", it, first) }

    fun createOutputBuffers() = keys("output").map { buffer("output", it, first) }

    fun getInputBufferRequirements(name: String, signature: String) =
        TensorBufferRequirements(Engine.number(facts("input", name, signature)[4]))

    fun getOutputBufferRequirements(name: String, signature: String) =
        TensorBufferRequirements(Engine.number(facts("output", name, signature)[4]))

    fun getInputTensorType(name: String, signature: String) = type(facts("input", name, signature))

    fun getOutputTensorType(name: String, signature: String) =
        type(facts("output", name, signature))

    fun run(inputs: List<TensorBuffer>, outputs: List<TensorBuffer>) =
        run(keys("input").zip(inputs).toMap(), keys("output").zip(outputs).toMap(), first)

    fun run(
        inputs: Map<String, TensorBuffer>,
        outputs: Map<String, TensorBuffer>,
        signature: String,
    ) {
        for ((key, buffer) in inputs) call("write", handle, signature, key, buffer.data)
        call("invoke", handle, signature)
        for ((key, buffer) in outputs) buffer.data = call("read", handle, signature, "output", key)[0]
    }

    override fun close() {
        call("close", handle, "")
    }

    private fun buffer(kind: String, key: String, signature: String): TensorBuffer {
        call("allocate", handle, signature)
        return TensorBuffer(call("describe", handle, signature, kind, key))
    }

    private fun keys(kind: String): List<String> {
        if (first.isEmpty()) return List(counts.getValue(kind), Int::toString)
        return call("names", handle, first, kind).map(Engine::text)
    }

    /** Without a signature, a tensor goes by its name in the graph. */
    private fun facts(kind: String, name: String, signature: String): List<ByteArray> {
        if (first.isNotEmpty()) return call("describe", handle, signature.ifEmpty { first }, kind, name)
        val every = keys(kind).map { call("describe", handle, "", kind, it) }
        return every.find { Engine.text(it[0]) == name } ?: throw LiteRtException("No such $kind")
    }

    private fun type(facts: List<ByteArray>): TensorType {
        val element = when (Engine.text(facts[1])) {
            "int32" -> TensorType.ElementType.INT
            "float32" -> TensorType.ElementType.FLOAT
            "int8" -> TensorType.ElementType.INT8
            "bool" -> TensorType.ElementType.BOOLEAN
            "int64" -> TensorType.ElementType.INT64
            else -> throw LiteRtException("Unsupported element type in Kotlin")
        }
        return TensorType(element, TensorType.Layout(facts.drop(5).map(Engine::number)))
    }

    private fun call(vararg request: Any): List<ByteArray> = try {
        Engine.call(*request)
    } catch (error: IllegalArgumentException) {
        throw LiteRtException(error.message)
    }

    companion object {
        /** Those of the last model that was made, for a test to look at. */
        var standInOptions = Options()

        fun create(assets: AssetManager, name: String, options: Options, environment: Environment) =
            create(assets.standInFile(name).path, options, environment)

        @Suppress("UNUSED_PARAMETER")
        fun create(path: String, options: Options, environment: Environment): CompiledModel {
            if (Accelerator.GPU in options.accelerators && Environment.standInGpu != "works") {
                throw LiteRtException("Failed to compile model")
            }
            standInOptions = options
            try {
                FileChannel.open(Path.of(path)).use { file ->
                    return CompiledModel(file.map(FileChannel.MapMode.READ_ONLY, 0, file.size()))
                }
            } catch (error: IOException) {
                throw LiteRtException("Failed to load model from file")
            }
        }
    }
}
