package litemirror

/**
 * Reads a heatmap for each keypoint, which lies at its peak. [offsetsOutput] moves it by some
 * pixels: its channels are all points' y, and then their x.
 */
internal class HeatmapsDecoder(
    private val output: Int,
    private val offsetsOutput: Int? = null,
    private val channelsFirst: Boolean,
    private val activation: Activation,
) {
    fun decode(item: DecoderItem): List<Keypoint> {
        fun grid(at: Int) = OutputGrid(item.values(at), item.shape(at), channelsFirst)
        val maps = grid(output)
        val offsets = offsetsOutput?.let(::grid)
        val (width, height) = item.placement
        return List(maps.channels) { point ->
            val cell = maps.peak(point)
            fun pixels(index: Int, cells: Int, side: Int, offsetChannel: Int): Double {
                val offset = offsets?.get(cell, offsetChannel) ?: return 1.0 * index * side / cells
                return 1.0 * index * (side - 1) / maxOf(cells - 1, 1) + offset
            }
            val peak = maps[cell, point].toDouble()
            item.placement.keypoint(
                x = pixels(cell % maps.columns, maps.columns, width, maps.channels + point),
                y = pixels(cell / maps.columns, maps.rows, height, point),
                score = if (activation == Activation.SIGMOID) sigmoid(peak) else peak,
            )
        }
    }
}
