package litemirror

/** Reads a depth model's grid, whose numbers stay the model's own. */
internal class DepthDecoder(private val output: Int) {
    fun decode(item: DecoderItem): DepthResult {
        val placement = item.placement
        val (rows, columns) = item.shape(output).filter { it > 1 }
        val grid = OutputGrid(item.values(output).copyOf(), rows, columns)
        val toGrid = placement.toGrid(columns, rows)
        val depth = lazy {
            FloatArray(placement.photoWidth * placement.photoHeight) { at ->
                val x = at % placement.photoWidth + 0.5
                val y = at / placement.photoWidth + 0.5
                grid.sample(toGrid.x(x, y), toGrid.y(x, y)).toFloat()
            }
        }
        return DepthResult(placement.photoWidth, placement.photoHeight, depth)
    }
}
