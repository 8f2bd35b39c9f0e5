package litemirror

import android.graphics.ImageFormat
import android.graphics.PixelFormat
import androidx.camera.core.ImageProxy

/**
 * The upright frame of an `ImageAnalysis`, in either of its output formats. The pixels are not
 * copied, so close the image only after `run` has returned.
 */
fun ImageProxy.toFrame(mirrored: Boolean = false): CameraFrame = when (format) {
    ImageFormat.YUV_420_888 -> CameraFrame.yuv420(
        y = planes[0].buffer,
        u = planes[1].buffer,
        v = planes[2].buffer,
        width = width,
        height = height,
        yRowStride = planes[0].rowStride,
        uvRowStride = planes[1].rowStride,
        uvPixelStride = planes[1].pixelStride,
        rotation = imageInfo.rotationDegrees,
        mirrored = mirrored,
    )
    PixelFormat.RGBA_8888 -> CameraFrame.rgba(
        data = planes[0].buffer,
        width = width,
        height = height,
        rowStride = planes[0].rowStride,
        rotation = imageInfo.rotationDegrees,
        mirrored = mirrored,
    )
    else -> throw IllegalArgumentException(
        "The image's format is $format, and neither YUV_420_888 nor RGBA_8888",
    )
}
