package litemirror

import java.nio.ByteBuffer

/** The photo as a phone's camera gives it: in NV12, and on its side. */
internal fun GoldenCase.cameraFrame(width: Int, height: Int): CameraFrame {
    val data = recorded("camera.bin").toByteArray()
    fun plane(start: Int) = ByteBuffer.wrap(data, start, data.size - start)
    val (y, u, v) = listOf(0, width * height, width * height + 1).map(::plane)
    return CameraFrame.yuv420(y, u, v, width, height, uvPixelStride = 2, rotation = 90)
}
