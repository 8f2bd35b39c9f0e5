package litemirror

/**
 * Reads the points of one body, face or hand. [order] has a letter for each of a point's values:
 * x, y, z, s for a score, or _ to skip one.
 *
 * Points without a score of their own share the one at [presenceOutput].
 */
internal class KeypointsDecoder(
    private val output: Int,
    private val order: String,
    private val units: Units,
    private val presenceOutput: Int? = null,
    private val activation: Activation,
) {
    fun decode(item: DecoderItem): List<Keypoint> {
        val placement = item.placement
        val presence = presenceOutput?.let { item.values(it).first() }
        return item.values(output).asList().chunked(order.length) { row ->
            fun value(letter: Char): Float? = row.getOrNull(order.indexOf(letter))
            val score = (value('s') ?: presence)?.toDouble()
            placement.keypoint(
                x = units.x(row[order.indexOf('x')], placement),
                y = units.y(row[order.indexOf('y')], placement),
                z = value('z')?.let { units.x(it, placement) },
                score = if (activation == Activation.SIGMOID) score?.let(::sigmoid) else score,
            )
        }
    }
}
