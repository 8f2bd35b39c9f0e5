package litemirror

/**
 * Reads the points of one body, face or hand. [order] has a letter for each of a point's values:
 * x, y, z, s for a score, or _ to skip one.
 *
 * Points without a score of their own share the one at [presenceOutput]. With [presenceCaps], that
 * is a probability, and no point's own score is higher.
 */
internal class KeypointsDecoder(
    private val output: Int,
    private val order: String,
    private val units: Units,
    private val presenceOutput: Int? = null,
    private val presenceCaps: Boolean = false,
    private val activation: Activation,
    private val zScale: Double = 1.0,
) {
    fun decode(item: DecoderItem, values: FloatArray = item.values(output)): List<Keypoint> {
        val placement = item.placement
        val presence = presenceOutput?.let { item.values(it).first() }
        val cap = presence?.takeIf { presenceCaps }?.toDouble() ?: Double.POSITIVE_INFINITY
        return values.asList().chunked(order.length) { row ->
            fun value(letter: Char): Float? = row.getOrNull(order.indexOf(letter))
            val raw = (value('s') ?: presence)?.toDouble()
            val score = if (activation == Activation.SIGMOID) raw?.let(::sigmoid) else raw
            placement.keypoint(
                x = units.x(row[order.indexOf('x')], placement),
                y = units.y(row[order.indexOf('y')], placement),
                z = value('z')?.let { units.x(it, placement) * zScale },
                score = score?.coerceAtMost(cap),
            )
        }
    }
}
