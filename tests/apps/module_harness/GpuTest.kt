package com.example.`in`

import android.content.Context
import com.google.ai.edge.litert.CompiledModel
import com.google.ai.edge.litert.CompiledModel.GpuOptions.Precision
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
        passesOnItsOptions()
        Environment.standInGpu = "missing"
        refusesAnotherTypeOrShape()
    }

    private fun passesOnItsOptions() {
        Paired(Context().assets, preferGpu = true).close()
        assertEquals(Precision.FP32, CompiledModel.standInOptions.gpuOptions?.precision)
        Paired(Context().assets, preferGpu = true, numThreads = 3, gpuFloat16 = true).close()
        assertEquals(Precision.FP16, CompiledModel.standInOptions.gpuOptions?.precision)
        assertEquals(3, CompiledModel.standInOptions.cpuOptions?.numThreads)
    }

    /** Each of these models has as many values as the class's own. */
    private fun refusesAnotherTypeOrShape() {
        fun refusal(make: () -> AutoCloseable): String? =
            assertThrows(IllegalArgumentException::class.java) { make() }.message
                ?.substringAfter(": ")
        val expected = listOf(
            "input 0 is FLOAT32, and not UINT8",
            "input 0 is of another type, and not UINT8",
            "input 0 has the shape [3, 2], and not [2, 3]",
        )
        val found = listOf(
            refusal { Levels(resourceCopy("Reals.tflite")) },
            refusal { Levels(resourceCopy("int16.tflite")) },
            refusal { Reals(resourceCopy("transposed.tflite")) },
        )
        assertEquals(expected, found)
    }
}
