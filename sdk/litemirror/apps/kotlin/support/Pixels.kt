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

/** The four pixels around each of [size] points, and the points' places among them in 2048ths. */
internal class Neighbours(size: Int) {
    /** Top left, top right, bottom left and bottom right. */
    val corners = List(4) { IntArray(size) }
    val across = IntArray(size)
    val down = IntArray(size)

    private val top = IntArray(size)
    private val bottom = IntArray(size)

    fun blend(pixels: IntArray) {
        pixels.fill(0)
        for (channel in 0..2) {
            mixSides(corners[0], corners[1], channel, top)
            mixSides(corners[2], corners[3], channel, bottom)
            for (at in pixels.indices) {
                val blended = (mix(top[at], bottom[at], down[at]) + (1 shl 21)) shr 22
                pixels[at] = (pixels[at] shl 8) or blended
            }
        }
    }

    private fun mixSides(left: IntArray, right: IntArray, channel: Int, mixed: IntArray) {
        for (at in mixed.indices) {
            mixed[at] = mix(channelOf(left[at], channel), channelOf(right[at], channel), across[at])
        }
    }

    private fun mix(first: Int, second: Int, share: Int) = (first shl 11) + (second - first) * share
}
