package litemirror

/** An axis of [from] pixels becomes one of [to], each of which spans [p] / [q] old pixels. */
internal data class AxisScale(val from: Int, val to: Int, val p: Int = from, val q: Int = to) {
    val step = p.toDouble() / q

    /** Where the new axis begins on the old one. Their centres coincide. */
    val start = (from.toLong() * q - to.toLong() * p) / (2.0 * q)
    val end = (from.toLong() * q + to.toLong() * p) / (2.0 * q)

    /** Pillow works with the ends rounded to floats. */
    val roundedStart = start.toFloat().toDouble()
    val roundedStep = (end.toFloat() - start.toFloat()).toDouble() / to
}

/** Resizes frames of one size, with the same integer arithmetic as litemirror. */
internal interface Resizer {
    /** Calls [use] with the number and the pixels of each new line. See [Frame.linesAreColumns]. */
    fun resize(frame: Frame, use: (Int, IntArray) -> Unit)
}

/** One axis runs [along] the frames' lines, and the other [across] them. */
internal fun resizerFor(
    along: AxisScale,
    across: AxisScale,
    linesAreColumns: Boolean,
    recipe: ImageRecipe,
): Resizer = when {
    recipe.antialias || recipe.filter == ImageRecipe.Filter.NEAREST ->
        TapWindowResizer(along, across, linesAreColumns, recipe)
    else -> FourPixelResizer(PixelPairs(along), PixelPairs(across), recipe)
}

/** Reads the pixels at [places] of any line, in grey if the [recipe] says so. */
internal fun Frame.lineReader(places: IntArray, recipe: ImageRecipe): FrameLineReader {
    val colors = lineReader(places, recipe.padColor)
    if (recipe.color != ImageRecipe.Color.GRAYSCALE) return colors
    return FrameLineReader { line, pixels ->
        colors.read(line, pixels)
        for (at in pixels.indices) pixels[at] = grey(pixels[at])
    }
}

/** The two old pixels around each new one, and the second one's share in 2048ths. */
private class PixelPairs(axis: AxisScale) {
    private val unit = 2L * axis.q
    private val last = axis.from - 1L
    private val positions = List(axis.to) {
        (last * axis.q + (2L * it + 1 - axis.to) * axis.p).coerceIn(0, last * unit)
    }
    val sides = List(2) { side ->
        IntArray(axis.to) { minOf(positions[it] / unit + side, last).toInt() }
    }
    val shares = IntArray(axis.to) { ((positions[it] % unit * 2048 + axis.q) / unit).toInt() }
}

/** The blend rounds only once, so it gives the same bytes for lines of either direction. */
private class FourPixelResizer(
    along: PixelPairs,
    private val across: PixelPairs,
    private val recipe: ImageRecipe,
) : Resizer {
    private val size = along.shares.size
    private val places = along.sides[0] + along.sides[1]
    private val bothSides = IntArray(2 * size)
    private val neighbours = Neighbours(size).also { along.shares.copyInto(it.across) }
    private val pixels = IntArray(size)

    override fun resize(frame: Frame, use: (Int, IntArray) -> Unit) {
        val reader = frame.lineReader(places, recipe)
        for (line in across.shares.indices) {
            for (side in 0..1) {
                reader.read(across.sides[side][line], bothSides)
                bothSides.copyInto(neighbours.corners[2 * side], endIndex = size)
                bothSides.copyInto(neighbours.corners[2 * side + 1], startIndex = size)
            }
            neighbours.down.fill(across.shares[line])
            neighbours.blend(pixels)
            use(line, pixels)
        }
    }
}
