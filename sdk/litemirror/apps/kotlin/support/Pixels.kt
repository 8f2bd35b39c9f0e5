package litemirror

import kotlin.math.floor

// A pixel is 0xRRGGBB. The loops here treat each element alike, so that compilers vectorize them.

internal fun rgb(red: Int, green: Int, blue: Int): Int = (red shl 16) or (green shl 8) or blue

/** Channel 0, 1 or 2 of a pixel: its red, green or blue. */
internal fun channelOf(pixel: Int, channel: Int): Int = (pixel shr (16 - 8 * channel)) and 0xFF

/** The pixel with its luma in all three channels. */
internal fun grey(pixel: Int): Int {
    val sum = 19595 * channelOf(pixel, 0) + 38470 * channelOf(pixel, 1) + 7471 * channelOf(pixel, 2)
    return ((sum + 32768) shr 16) * 0x010101
}

internal fun nearest(value: Double): Int = floor(value + 0.5).toInt()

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

/** The four pixels around each of [size] points, and the points' places among them in 2048ths. */
internal class Neighbours(size: Int) {
    /** Top left, top right, bottom left and bottom right. */
    val corners = List(4) { IntArray(size) }
    val across = IntArray(size)
    val down = IntArray(size)

    fun blend(pixels: IntArray) {
        val (topLeft, topRight, bottomLeft, bottomRight) = corners
        pixels.fill(0)
        for (channel in 0..2) {
            for (at in pixels.indices) {
                fun level(corner: IntArray) = channelOf(corner[at], channel)
                val top = mix(level(topLeft), level(topRight), across[at])
                val bottom = mix(level(bottomLeft), level(bottomRight), across[at])
                val blended = (mix(top, bottom, down[at]) + (1 shl 21)) shr 22
                pixels[at] = (pixels[at] shl 8) or blended
            }
        }
    }

    private fun mix(first: Int, second: Int, share: Int) = (first shl 11) + (second - first) * share
}
