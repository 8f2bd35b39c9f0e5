package litemirror

import java.io.File
import org.junit.Test

/** Feeds generated classes as a microphone does, and dumps what they hear. It also tokenizes. */
class SoundsTest {
    private val dumps = File(System.getenv("LITEMIRROR_DUMPS"), "heard").apply { mkdirs() }
    private val pcm = resource("sound.pcm").asShortBuffer().let { buffer ->
        ShortArray(buffer.remaining()).also(buffer::get)
    }
    private val floats = FloatArray(pcm.size) { pcm[it] / 32768f }

    @Test
    fun dumpsWhatIsHeard() {
        Overlapping(resource("Overlapping.tflite")).use { model ->
            model.listen(floats, 777)
            model.stopListening()
            dumpRaw("Overlapping", inChunks(model::listen, model::listen) + model.stopListening())
        }
        Gapped(resource("Gapped.tflite")).use { model ->
            dumpRaw("Gapped", inChunks(model::listen, model::listen) + model.stopListening())
        }
        Unbounded(resource("Unbounded.tflite")).use { model ->
            val heard = model.listen(floats, 100) + model.listen(pcm, 0) + model.listen(pcm, 50)
            dumpRaw("Unbounded", heard + model.stopListening())
        }
        Keywords(resource("Keywords.tflite")).use { model ->
            val heard = inChunks(model::listen, model::listen) + model.stopListening()
            dump("Keywords", heard.map { "${it.start} ${it.answer[0].label}" })
        }
        val texts = resource("texts.txt").toByteArray().decodeToString().split('\u001e')
        for ((name, input) in tokenizers()) {
            dump(name, texts.map { input.tokenize(it).joinToString(" ") })
        }
    }

    /** Chunks of many lengths, in turns as 16-bit and as floats, in buffers that are too long. */
    private fun <Answer> inChunks(
        asShorts: (ShortArray, Int) -> List<Answer>,
        asFloats: (FloatArray, Int) -> List<Answer>,
    ): List<Answer> {
        val lengths = listOf(1, 0, 333, 4096, 17, 20000, 160)
        val answers = mutableListOf<Answer>()
        var start = 0
        for (turn in generateSequence(0, Int::inc).takeWhile { start < pcm.size }) {
            val count = minOf(lengths[turn % lengths.size], pcm.size - start)
            answers += if (turn % 2 == 0) {
                asShorts(pcm.copyOfRange(start, pcm.size), count)
            } else {
                asFloats(floats.copyOfRange(start, pcm.size), count)
            }
            start += count
        }
        return answers
    }

    private fun tokenizers() =
        resource("tokenizers.txt").toByteArray().decodeToString().lines().associate { line ->
            val (name, lowercase) = line.split(' ')
            val words = resource("$name.words").toByteArray().decodeToString()
            name to WordPieceInput(tableItems(words), enumValueOf(lowercase.uppercase()), 64, null)
        }

    private fun dumpRaw(name: String, heard: List<Timed<List<TensorData>>>) =
        dump(name, heard.map { "${it.start} ${it.answer[0].floats().joinToString(" ")}" })

    private fun dump(name: String, lines: List<String>) =
        File(dumps, name).writeText(lines.joinToString("\n"))
}
