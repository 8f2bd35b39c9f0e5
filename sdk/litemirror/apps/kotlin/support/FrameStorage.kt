package litemirror

import java.nio.ByteBuffer

/** A camera frame's pixels as they lie in memory, before any rotation or mirroring. */
internal abstract class FrameStorage {
    /** One pixel, which has yet to go through [convert]. */
    abstract fun pixel(x: Int, y: Int): Int

    /** Turns what [pixel] gave into 0xRRGGBB. */
    open fun convert(pixels: IntArray) {}

    /** Reads the pixels at [xs] of any row as 0xRRGGBB. */
    abstract fun rowReader(xs: IntArray): FrameLineReader

    class PackedPixels(private val data: IntArray, private val rowStride: Int) : FrameStorage() {
        override fun pixel(x: Int, y: Int): Int = data[y * rowStride + x] and 0xFFFFFF

        override fun rowReader(xs: IntArray) = FrameLineReader { y, pixels ->
            for (at in xs.indices) pixels[at] = pixel(xs[at], y)
        }
    }

    class Interleaved(
        private val data: ByteBuffer,
        private val rowStride: Int,
        private val redAt: Int,
    ) : FrameStorage() {
        override fun pixel(x: Int, y: Int): Int {
            val at = y * rowStride + 4 * x
            return rgb(data.level(at + redAt), data.level(at + 1), data.level(at + 2 - redAt))
        }

        override fun rowReader(xs: IntArray) = FrameLineReader { y, pixels ->
            for (at in xs.indices) pixels[at] = pixel(xs[at], y)
        }
    }
}

private fun ByteBuffer.level(at: Int): Int = get(at).toInt() and 0xFF
