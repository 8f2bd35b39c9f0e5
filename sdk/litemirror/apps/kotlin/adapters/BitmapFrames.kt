package litemirror

import android.graphics.Bitmap
import android.os.Build

/**
 * A copy of the bitmap's pixels. A bitmap does not know how its photo was turned, so pass the
 * clockwise [rotation] that makes it upright, such as EXIF's `rotationDegrees`.
 */
fun Bitmap.toFrame(rotation: Int = 0, mirrored: Boolean = false): CameraFrame {
    // ImageDecoder gives bitmaps in graphics memory, whose pixels cannot be read.
    val isHardware = Build.VERSION.SDK_INT >= 26 && config == Bitmap.Config.HARDWARE
    val readable = if (isHardware) copy(Bitmap.Config.ARGB_8888, false) else this
    val pixels = IntArray(width * height)
    readable.getPixels(pixels, 0, width, 0, 0, width, height)
    if (isHardware) readable.recycle()
    return CameraFrame.argb(pixels, width, height, rotation = rotation, mirrored = mirrored)
}
