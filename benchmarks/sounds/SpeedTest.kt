package litemirror

import java.nio.ByteBuffer
import java.nio.ByteOrder
import kotlin.random.Random
import kotlin.system.measureNanoTime
import org.junit.Test

/** Prints "speed", a class and its least time in seconds, for benchmarks/sounds.py. */
class SpeedTest {
    @Test
    fun computesFeatures() {
        Keywords(model("Keywords")).use { time("Keywords", it.samplesInput, it.graph, 16000) }
        Librosa(model("Librosa")).use { time("Librosa", it.samplesInput, it.graph, 22050) }
        Kaldi(model("Kaldi")).use { time("Kaldi", it.samplesInput, it.graph, 16000) }
        Whisper(model("Whisper")).use { time("Whisper", it.samplesInput, it.graph, 16000) }
    }

    private fun model(name: String): ByteBuffer {
        val bytes = checkNotNull(javaClass.getResource("/$name.tflite")).readBytes()
        return ByteBuffer.allocateDirect(bytes.size).order(ByteOrder.nativeOrder()).apply {
            put(bytes)
            rewind()
        }
    }

    private fun time(name: String, input: FeatureInput, graph: Graph, rate: Int) {
        val samples = FloatArray(rate) { Random.nextFloat() - 0.5f }
        val times = List(500) { measureNanoTime { input.write(samples, graph.inputs[0]) } }
        println("\nspeed $name ${times.min() / 1e9}")
    }
}
