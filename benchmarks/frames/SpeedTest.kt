package litemirror

import java.nio.ByteBuffer
import kotlin.random.Random
import kotlin.system.measureNanoTime
import org.junit.Test
import org.tensorflow.lite.DataType

/**
 * Prints "speed", the settings and the least time in seconds, for benchmarks/apps.py. The settings
 * take turns, so that a busy moment does not spoil all the runs of one.
 */
class SpeedTest {
    private val luma = noise(1920 * 1080)
    private val u = noise(1920 * 540)
    private val v = u.duplicate().position(1)

    @Test
    fun preparesFrames() = repeat(10) {
        for (rotation in listOf(90, 0)) {
            for (antialias in listOf(false, true)) {
                println("\nspeed $antialias $rotation ${leastSeconds(antialias, rotation)}")
            }
        }
    }

    private fun leastSeconds(antialias: Boolean, rotation: Int): Double {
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
        val times = List(if (antialias) 100 else 300) {
            measureNanoTime { input.write(frame(rotation), tensor) }
        }
        return times.min() / 1e9
    }

    private fun frame(rotation: Int) = CameraFrame.yuv420(
        luma, u, v, 1920, 1080, uvPixelStride = 2, videoRange = true, rotation = rotation,
    )

    private fun noise(size: Int) =
        ByteBuffer.allocateDirect(size).put(Random(size).nextBytes(size)).rewind()
}
