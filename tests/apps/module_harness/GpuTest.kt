package com.example.`in`

import android.content.Context
import com.google.ai.edge.litert.Environment
import org.junit.Assert.assertEquals
import org.junit.Assert.assertThrows
import org.junit.Test

class GpuTest {
    @Test
    fun saysWhatItGot() {
        val frame = CameraFrame.argb(IntArray(1), 1, 1)
        val onCpu = Detector(Context().assets).use { it.run(frame) }
        for (gpu in listOf("missing", "refuses", "works")) {
            Environment.standInGpu = gpu
            assertEquals(false, Detector(Context().assets).usesGpu)
            Detector(Context().assets, preferGpu = true).use { model ->
                assertEquals(gpu == "works", model.usesGpu)
                assertEquals(onCpu, model.run(frame))
            }
        }
        assertThrows(IllegalArgumentException::class.java) {
            Detector(resourceCopy("YoloV5.tflite"))
        }
    }
}
