package litemirror

import java.io.Closeable

/** An output that becomes an input of the next run. That input starts as zeros. */
internal class StateLink(val output: Int, val input: Int)

/**
 * A model's primary graph, or that of a signature, with its tensors and its state. [close] waits
 * for a run on another thread, since the bindings crash if it does not.
 */
internal class Graph(
    private val makeEngine: (GraphSpec) -> ModelEngine,
    inputs: List<TensorSpec>,
    outputs: List<TensorSpec>,
    signature: String? = null,
    private val state: List<StateLink> = emptyList(),
    private val hasVariables: Boolean = false,
) : Closeable {
    val inputs = inputs.map(::TensorData)
    val outputs = outputs.map(::TensorData)

    /** Null once the graph is closed. */
    var engine: ModelEngine? = null
        private set

    private val spec = GraphSpec(inputs, outputs, signature)
    private val firstShapes = open()
    private var hasRun = false

    init {
        reset()
    }

    /** Runs on what [inputs] hold, and returns [outputs]. */
    @Synchronized
    fun invoke(): List<TensorData> {
        val engine = opened()
        if (hasRun) state.forEach { feedBack(outputs[it.output], inputs[it.input]) }
        engine.run(inputs, outputs)
        hasRun = true
        return outputs
    }

    /** Forgets earlier runs. Only a new engine forgets every kind of variable. */
    @Synchronized
    fun reset() {
        opened()
        for (link in state) {
            val input = inputs[link.input]
            val shape = firstShapes[link.input]
            input.store(FloatArray(shape.product()) { input.spec.quantize(0f) }, shape)
        }
        if (hasVariables && hasRun) {
            close()
            open()
        }
        hasRun = false
    }

    @Synchronized
    override fun close() {
        engine?.close()
        engine = null
    }

    private fun opened(): ModelEngine = checkNotNull(engine) { "The model has been closed" }

    /** Returns the inputs' shapes. */
    private fun open(): List<List<Int>> {
        engine = makeEngine(spec)
        try {
            return opened().check()
        } catch (error: IllegalArgumentException) {
            close()
            val message = "This is not the model that the code was generated for: ${error.message}"
            throw IllegalArgumentException(message, error)
        }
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
}
