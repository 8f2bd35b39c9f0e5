package litemirror

/** Reads a regression as value * scale + offset, with one of each or one for each value. */
internal class ValuesDecoder(
    private val output: Int,
    private val scale: List<Float>,
    private val offset: List<Float>,
) {
    fun decode(item: DecoderItem): FloatArray {
        val values = item.values(output)
        return FloatArray(values.size) {
            values[it] * scale[it % scale.size] + offset[it % offset.size]
        }
    }
}
