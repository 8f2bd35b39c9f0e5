package litemirror

import java.io.Closeable

/** What a binding does for a [Graph]. */
internal interface ModelEngine : Closeable {
    /**
     * Returns the inputs' shapes as the model was loaded.
     *
     * @throws IllegalArgumentException if its tensors are not those of its [GraphSpec].
     */
    fun check(): List<List<Int>>

    fun run(inputs: List<TensorData>, outputs: List<TensorData>)
}

/** The tensors that the code expects. A [signature]'s are found by name, others by position. */
internal class GraphSpec(
    val inputs: List<TensorSpec>,
    val outputs: List<TensorSpec>,
    val signature: String?,
) {
    fun checkCounts(inputCount: Int, outputCount: Int) {
        require(inputCount == inputs.size) { "it has $inputCount inputs, not ${inputs.size}" }
        require(outputCount == outputs.size) { "it has $outputCount outputs, not ${outputs.size}" }
    }
}
