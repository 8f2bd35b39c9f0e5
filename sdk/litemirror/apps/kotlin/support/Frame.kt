package litemirror

import java.nio.ByteBuffer

/** An upright picture that a model can run on: a [CameraFrame], or a [Crop] of one. */
abstract class Frame internal constructor() {
    val width: Int
        get() = placement.width

    val height: Int
        get() = placement.height

    internal abstract val placement: Placement

    /** The whole picture that this one is part of. */
    internal open val photo: Frame
        get() = this

    /** Reads the pixel at each of [xs] and [ys] as 0xRRGGBB. Beyond the photo lies [padColor]. */
    internal abstract fun read(xs: IntArray, ys: IntArray, padColor: Int, pixels: IntArray)

    /** A line is a row, or a column if those are what lies together in memory. */
    internal open val linesAreColumns: Boolean
        get() = false

    /** A quicker way to read the pixels at the same [places] of one line after another. */
    internal open fun lineReader(places: IntArray, padColor: Int): FrameLineReader {
        val ys = IntArray(places.size)
        return FrameLineReader { line, pixels ->
            ys.fill(line)
            read(places, ys, padColor, pixels)
        }
    }
}

internal fun interface FrameLineReader {
    fun read(line: Int, pixels: IntArray)
}

/**
 * Pixels as a camera or a bitmap holds them. They are not copied, so they must stay as they are
 * until `run` returns. A buffer is read from its position on, and alpha is ignored.
 *
 * `rotation` is the clockwise angle that makes the picture upright: 0, 90, 180 or 270 degrees.
 * Mirroring comes after it. Strides default to those of packed rows. A buffer that is too short for
 * its sizes gives an [IllegalArgumentException].
 */
class CameraFrame private constructor(
    private val storage: FrameStorage,
    storedWidth: Int,
    storedHeight: Int,
    rotation: Int,
    mirrored: Boolean,
) : Frame() {
    private val swapsAxes = rotation == 90 || rotation == 270
    private val flipsColumns = (rotation == 180 || rotation == 270) != (mirrored && !swapsAxes)
    private val flipsRows = (rotation == 90 || rotation == 180) != (mirrored && swapsAxes)
    private val columns = Axis(storedWidth, flipsColumns)
    private val rows = Axis(storedHeight, flipsRows)

    override val placement = Placement(
        width = if (swapsAxes) storedHeight else storedWidth,
        height = if (swapsAxes) storedWidth else storedHeight,
    )

    init {
        require(rotation in 0..270 step 90) { "rotation must be 0, 90, 180 or 270; got $rotation" }
    }

    override fun read(xs: IntArray, ys: IntArray, padColor: Int, pixels: IntArray) {
        val across = if (swapsAxes) ys else xs
        val down = if (swapsAxes) xs else ys
        for (at in pixels.indices) {
            pixels[at] = storage.pixel(columns.stored(across[at]), rows.stored(down[at]))
        }
        storage.convert(pixels)
    }

    override val linesAreColumns: Boolean
        get() = swapsAxes

    override fun lineReader(places: IntArray, padColor: Int): FrameLineReader {
        val stored = storage.rowReader(IntArray(places.size) { columns.stored(places[it]) })
        return FrameLineReader { line, pixels -> stored.read(rows.stored(line), pixels) }
    }

    companion object {
        /** Packed 0xAARRGGBB values, as from `Bitmap.getPixels`. [rowStride] counts pixels. */
        fun argb(
            pixels: IntArray,
            width: Int,
            height: Int,
            rowStride: Int = width,
            rotation: Int = 0,
            mirrored: Boolean = false,
        ): CameraFrame {
            checkPlane("pixels", pixels.size, width, height, rowStride, 1, 1)
            val storage = FrameStorage.PackedPixels(pixels, rowStride)
            return CameraFrame(storage, width, height, rotation, mirrored)
        }

        /** Four bytes for each pixel, with red first. */
        fun rgba(
            data: ByteBuffer,
            width: Int,
            height: Int,
            rowStride: Int = 4 * width,
            rotation: Int = 0,
            mirrored: Boolean = false,
        ): CameraFrame {
            checkPlane("data", data.remaining(), width, height, rowStride, 4, 4)
            val storage = FrameStorage.Interleaved(data.slice(), rowStride, redAt = 0)
            return CameraFrame(storage, width, height, rotation, mirrored)
        }

        /** Four bytes for each pixel, with blue first. */
        fun bgra(
            data: ByteBuffer,
            width: Int,
            height: Int,
            rowStride: Int = 4 * width,
            rotation: Int = 0,
            mirrored: Boolean = false,
        ): CameraFrame {
            checkPlane("data", data.remaining(), width, height, rowStride, 4, 4)
            val storage = FrameStorage.Interleaved(data.slice(), rowStride, redAt = 2)
            return CameraFrame(storage, width, height, rotation, mirrored)
        }

        /** The three planes of YUV_420_888. With [videoRange], luma runs from 16 to 235. */
        fun yuv420(
            y: ByteBuffer,
            u: ByteBuffer,
            v: ByteBuffer,
            width: Int,
            height: Int,
            yRowStride: Int = width,
            uvPixelStride: Int = 1,
            uvRowStride: Int = (width + 1) / 2 * uvPixelStride,
            videoRange: Boolean = false,
            rotation: Int = 0,
            mirrored: Boolean = false,
            matrix: YuvMatrix = YuvMatrix.BT601,
        ): CameraFrame {
            val columns = (width + 1) / 2
            val rows = (height + 1) / 2
            checkPlane("y", y.remaining(), width, height, yRowStride, 1, 1)
            checkPlane("u", u.remaining(), columns, rows, uvRowStride, uvPixelStride, 1)
            checkPlane("v", v.remaining(), columns, rows, uvRowStride, uvPixelStride, 1)
            val range = if (videoRange) matrix.video else matrix.full
            val (luma, blue, red) = listOf(y, u, v).map { it.slice() }
            val storage = YuvStorage(luma, blue, red, yRowStride, uvRowStride, uvPixelStride, range)
            return CameraFrame(storage, width, height, rotation, mirrored)
        }

        /** The last row need not have its padding. */
        private fun checkPlane(
            name: String,
            size: Int,
            columns: Int,
            rows: Int,
            rowStride: Int,
            pixelStride: Int,
            pixelSize: Int,
        ) {
            require(columns > 0 && rows > 0) { "A frame cannot be ${columns}x$rows pixels" }
            require(pixelStride > 0) { "The pixel stride of $name must be positive" }
            val rowSize = (columns - 1L) * pixelStride + pixelSize
            require(rowStride >= rowSize) {
                "The row stride of $name is $rowStride, but a row takes $rowSize"
            }
            val needed = (rows - 1L) * rowStride + rowSize
            require(size >= needed) {
                "The buffer $name is too short: it holds $size, and $rows rows at a stride of " +
                    "$rowStride need $needed"
            }
        }
    }
}

/** A stored axis, which is read backwards if it is [flipped]. */
private class Axis(size: Int, flipped: Boolean) {
    private val first = if (flipped) size - 1 else 0
    private val step = if (flipped) -1 else 1

    fun stored(index: Int): Int = first + step * index
}
