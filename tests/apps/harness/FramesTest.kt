package com.example.`in`

import java.io.File
import org.junit.Test
import org.tensorflow.lite.DataType

/** Prepares each frame that random_frames.py describes, and dumps its tensor and its placement. */
class FramesTest {
    private val dumps = File(System.getenv("LITEMIRROR_DUMPS"), "frames").apply { mkdirs() }

    @Test
    fun preparesEachFrame() {
        var input: ImageInput? = null
        val lines = resource("frames/list.txt").toByteArray().decodeToString().trim().lines()
        for ((number, line) in lines.withIndex()) {
            val fields = line.split(' ').map { it.split('=') }.associate { it[0] to it[1] }
            val case = Case(number, fields)
            if (case.flag("is_new")) input = ImageInput(case.recipe())
            val tensor = TensorData(case.spec())
            checkNotNull(input).write(case.frame(), tensor)
            File(dumps, "$number.bin").writeBytes(tensor.bytes().toByteArray())
            val matrix = with(input.placement.toPhoto) { listOf(xx, xy, dx, yx, yy, dy) }
            File(dumps, "$number.txt").writeText((matrix + tensor.shape).joinToString(" "))
        }
    }

    private class Case(val number: Int, val fields: Map<String, String>) {
        fun text(key: String) = fields.getValue(key)

        fun int(key: String) = text(key).toInt()

        fun flag(key: String) = text(key) == "True"

        fun numbers(key: String) = text(key).split(',').mapNotNull { it.toDoubleOrNull() }

        fun recipe() = ImageRecipe(
            text("tensor_width").toIntOrNull(),
            text("tensor_height").toIntOrNull(),
            text("layout"),
            enumValueOf(text("color").uppercase()),
            enumValueOf(text("resize").uppercase()),
            enumValueOf(text("filter").uppercase()),
            flag("antialias"),
            int("pad_color"),
            numbers("mean").map { it.toFloat() },
            numbers("std").map { it.toFloat() },
            cropFraction = text("crop_fraction").toDoubleOrNull(),
            align = enumValueOf(text("align").uppercase()),
            transposed = flag("transposed"),
            warp = flag("warp"),
        )

        fun spec() = TensorSpec(
            "x",
            DataType.valueOf(text("type").uppercase()),
            numbers("shape").map { it.toInt() },
            text("scale").toFloat(),
            int("zero_point"),
        )

        fun frame(): Frame = numbers("crops").chunked(5).fold(camera()) { source, c ->
            Crop(source, c[0], c[1], c[2], c[3], c[4])
        }

        private fun camera(): Frame {
            val data = resource("frames/$number.bin")
            fun plane(start: String) = data.duplicate().position(int(start))
            val first = plane("start")
            val (width, height, stride) = listOf("width", "height", "stride").map(::int)
            val rotation = int("rotation")
            val mirrored = flag("mirrored")
            return when (text("format")) {
                "rgba" -> CameraFrame.rgba(first, width, height, stride, rotation, mirrored)
                "bgra" -> CameraFrame.bgra(first, width, height, stride, rotation, mirrored)
                "argb" -> {
                    val ints = first.asIntBuffer()
                    val pixels = IntArray(ints.remaining()).also(ints::get)
                    CameraFrame.argb(pixels, width, height, stride / 4, rotation, mirrored)
                }
                else -> CameraFrame.yuv420(
                    first,
                    plane("u_start"),
                    plane("v_start"),
                    width,
                    height,
                    yRowStride = stride,
                    uvRowStride = int("uv_stride"),
                    uvPixelStride = int("uv_pixel_stride"),
                    videoRange = flag("video_range"),
                    rotation = rotation,
                    mirrored = mirrored,
                    matrix = enumValueOf(text("matrix").uppercase()),
                )
            }
        }
    }
}
