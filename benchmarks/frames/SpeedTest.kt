package litemirror

import java.nio.ByteBuffer
import kotlin.random.Random
import kotlin.system.measureNanoTime
import org.junit.Test
import org.tensorflow.lite.DataType

/** Prints "speed", the settings and the least time in seconds, for benchmarks/apps.py. */
class SpeedTest {
    @Test
    fun preparesFrames() {
        fun plane(size: Int) =
            ByteBuffer.allocateDirect(size).put(Random(0).nextBytes(size)).rewind()
        val luma = plane(640 * 480)
        val v = plane(640 * 240)
        val u = v.duplicate().position(1)
        for ((antialias, rotation) in listOf(false to 0, false to 90, true to 90)) {
            val recipe = ImageRecipe(
                224,
                224,
                "NHWC",
                ImageRecipe.Color.RGB,
                ImageRecipe.Resize.STRETCH,
                ImageRecipe.Filter.BILINEAR,
                antialias,
                padColor = 0,
                mean = listOf(127.5f),
                std = listOf(127.5f),
            )
            val input = ImageInput(recipe)
            val tensor = TensorData(TensorSpec("x", DataType.FLOAT32, listOf(1, 224, 224, 3)))
            val times = List(1500) {
                measureNanoTime {
                    val frame = CameraFrame.yuv420(
                        luma, u, v, 640, 480, uvPixelStride = 2, rotation = rotation,
                    )
                    input.write(frame, tensor)
                }
            }
            println("\nspeed $antialias $rotation ${times.min() / 1e9}")
        }
    }
}
