package litemirror

import java.nio.Buffer
import java.nio.ByteBuffer

/** How YUV becomes RGB. Android's cameras use BT.601, and HD video BT.709. */
enum class YuvMatrix(internal val full: YuvRange, internal val video: YuvRange) {
    BT601(
        full = YuvRange(0, 65536, 91881, 22554, 46802, 116130),
        video = YuvRange(16, 76309, 104597, 25675, 53279, 132201),
    ),
    BT709(
        full = YuvRange(0, 65536, 103206, 12276, 30679, 121609),
        video = YuvRange(16, 76309, 117489, 13975, 34925, 138438),
    ),
}

/** A matrix's factors for one range of levels, in 65536ths. */
internal class YuvRange(
    private val black: Int,
    private val luma: Int,
    private val redV: Int,
    private val greenU: Int,
    private val greenV: Int,
    private val blueU: Int,
) {
    /** Turns each 0xYYUUVV into 0xRRGGBB. */
    fun convert(pixels: IntArray) {
        for (at in pixels.indices) {
            val base = luma * (channelOf(pixels[at], 0) - black) + 32768
            val u = channelOf(pixels[at], 1) - 128
            val v = channelOf(pixels[at], 2) - 128
            pixels[at] = rgb(
                clamped(base + redV * v),
                clamped(base - greenU * u - greenV * v),
                clamped(base + blueU * u),
            )
        }
    }

    private fun clamped(fixedPoint: Int): Int = minOf(maxOf(fixedPoint shr 16, 0), 255)
}

/** The three planes of a YUV frame. A stored pixel is 0xYYUUVV. */
internal class YuvStorage(
    private val yPlane: ByteBuffer,
    private val uPlane: ByteBuffer,
    private val vPlane: ByteBuffer,
    private val yRowStride: Int,
    private val uvRowStride: Int,
    private val uvPixelStride: Int,
    private val range: YuvRange,
) : FrameStorage() {
    override fun pixel(x: Int, y: Int): Int {
        val at = (y shr 1) * uvRowStride + (x shr 1) * uvPixelStride
        return rgb(yPlane.level(y * yRowStride + x), uPlane.level(at), vPlane.level(at))
    }

    override fun convert(pixels: IntArray) = range.convert(pixels)

    override fun rowReader(xs: IntArray): FrameLineReader = RowReader(xs)

    /** Two rows share their chroma, so it is kept from one to the next. */
    private inner class RowReader(private val xs: IntArray) : FrameLineReader {
        private val chromaXs = IntArray(xs.size) { (xs[it] shr 1) * uvPixelStride }
        private val yRows = PlaneRows(yPlane, yRowStride, xs.max() + 1)
        private val uRows = PlaneRows(uPlane, uvRowStride, chromaXs.max() + 1)
        private val vRows = PlaneRows(vPlane, uvRowStride, chromaXs.max() + 1)
        private val chroma = IntArray(xs.size)
        private var chromaRow = -1

        override fun read(line: Int, pixels: IntArray) {
            if (line shr 1 != chromaRow) readChroma(line shr 1)
            val luma = yRows.copy(line)
            for (at in xs.indices) pixels[at] = (luma.level(xs[at]) shl 16) or chroma[at]
            range.convert(pixels)
        }

        private fun readChroma(row: Int) {
            val u = uRows.copy(row)
            val v = vRows.copy(row)
            for (at in chroma.indices) {
                val x = chromaXs[at]
                chroma[at] = rgb(0, u.level(x), v.level(x))
            }
            chromaRow = row
        }
    }
}

/** Copies the first bytes of a plane's rows, since an array is quicker to index. */
private class PlaneRows(plane: ByteBuffer, private val rowStride: Int, size: Int) {
    private val view = plane.duplicate()
    private val bytes = ByteArray(size)

    fun copy(row: Int): ByteArray {
        // Older versions of Android have this method only in Buffer.
        (view as Buffer).position(row * rowStride)
        view.get(bytes)
        return bytes
    }
}

private fun ByteBuffer.level(at: Int): Int = get(at).toInt() and 0xFF

private fun ByteArray.level(at: Int): Int = get(at).toInt() and 0xFF
