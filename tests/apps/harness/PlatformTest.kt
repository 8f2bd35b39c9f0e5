package com.example.`in`

import android.content.Context
import android.graphics.Bitmap
import android.graphics.ImageFormat
import android.graphics.PixelFormat
import androidx.camera.core.ImageProxy
import java.io.File
import java.nio.ByteBuffer
import kotlin.concurrent.thread
import org.junit.Test

/** Uses the adapters and the settings, and dumps what comes back. */
class PlatformTest {
    private val dumps = File(System.getenv("LITEMIRROR_DUMPS"), "platform").apply { mkdirs() }
    private val black = CameraFrame.argb(IntArray(75 * 50), 75, 50)

    private fun dump(name: String, rows: List<List<Number>>) =
        File(dumps, name).writeText(rows.joinToString("\n") { it.joinToString(" ") })

    @Test
    fun dumpsWhatItGets() {
        dumpSettings()
        dumpPreviews()
        dumpColors()
        closeWhileRunning()
    }

    private fun dumpSettings() {
        val yolo = YoloV5(Context().assets.mapModel(YoloV5.MODEL_FILE))
        yolo.minScore = 0.6
        yolo.maxOverlap = 0.1
        yolo.maxResults = 40
        dump("tuned", yolo.run(black).map { listOf(it.index, it.score) })
        val heads = Heads(resource("Heads.tflite")).apply { maxResults = 3 }
        dump("best", heads.run(black).map { listOf(it.index, it.score) })
        val many = ManyLabels(resource("ManyLabels.tflite")).apply { maxResults = 3 }
        val scores = FloatArray(20000).apply { set(7, 1f) }
        dump("ties", many.run(scores).map { listOf(it.index, it.score) })
    }

    private fun dumpPreviews() {
        val (fit, fill) = PreviewMapping.Scaling.entries
        val rows = listOf(fit to false, fill to false, fill to true).map { (scaling, mirrored) ->
            val mapping = PreviewMapping(480, 640, 300.0, 300.0, scaling, mirrored)
            val box = mapping.toView(Box(80.0, 160.0, 160.0, 320.0))
            val point = mapping.toView(Keypoint(80.0, 160.0))
            listOf(box.x, box.y, box.width, box.height, point.x, point.y)
        }
        dump("preview", rows)
    }

    private fun dumpColors() {
        fun plane(rowStride: Int, vararg pixel: Int): ImageProxy.PlaneProxy {
            val bytes = ByteArray(64) { pixel[it % pixel.size].toByte() }
            return ImageProxy.PlaneProxy(ByteBuffer.wrap(bytes), rowStride, pixel.size)
        }

        fun image(format: Int, vararg planes: ImageProxy.PlaneProxy) =
            ImageProxy(format, 4, 2, planes, ImageProxy.ImageInfo(90))
        val yuv = image(ImageFormat.YUV_420_888, plane(8, 81), plane(8, 99, 0), plane(8, 213, 0))
        val rgba = image(PixelFormat.RGBA_8888, plane(20, 200, 30, 30, 255))
        val bitmaps = Bitmap.Config.entries.map { Bitmap(IntArray(8) { 0xC81E1E }, 4, 2, it) }
        val frames = listOf(yuv.toFrame(), rgba.toFrame()) + bitmaps.map { it.toFrame(90) }
        val rows = frames.map { frame ->
            val pixel = IntArray(1).also { frame.read(intArrayOf(1), intArrayOf(3), 0, it) }[0]
            listOf(frame.width, frame.height) + List(3) { channelOf(pixel, it) }
        }
        dump("colors", rows)
        val refusal = runCatching { image(256).toFrame() }.exceptionOrNull()
        File(dumps, "other_format").writeText("error: ${refusal?.message}")
    }

    /** The stand-in throws another error than the class if it is closed in the middle of a run. */
    private fun closeWhileRunning() {
        val messages = List(10) {
            val model = Detector(resource("Detector.tflite"))
            val closer = thread {
                Thread.sleep(20)
                model.close()
            }
            val failure = runCatching { while (true) model.run(black) }.exceptionOrNull()
            closer.join()
            failure?.message
        }
        val other = messages.filter { it != "The model has been closed" }
        File(dumps, "threads").writeText(if (other.isEmpty()) "fine" else "$other")
    }
}
