package litemirror

import java.io.File
import java.io.InputStream
import java.nio.ByteBuffer
import java.nio.ByteOrder
import java.nio.channels.FileChannel
import kotlin.math.abs
import kotlin.math.sqrt
import org.junit.rules.ErrorCollector

private fun openResource(path: String): InputStream {
    val stream = listOf("/assets/$path", "/$path")
        .firstNotNullOfOrNull(GoldenFolder::class.java::getResourceAsStream)
    checkNotNull(stream) { "$path is among neither the app's assets nor the test's resources" }
    return stream
}

/** One of the app's assets or the test's resources, in a direct buffer. */
internal fun resource(path: String): ByteBuffer {
    val bytes = openResource(path).use { it.readBytes() }
    return ByteBuffer.allocateDirect(bytes.size).order(ByteOrder.nativeOrder()).apply {
        put(bytes)
        rewind()
    }
}

/** The path of a temporary copy of such a file. */
internal fun resourceCopy(path: String): String = File.createTempFile("model", ".tflite").run {
    deleteOnExit()
    outputStream().use { copy -> openResource(path).use { it.copyTo(copy) } }
    absolutePath
}

/** Such a copy mapped into memory, since a model may be larger than the heap. */
internal fun mappedResource(path: String): ByteBuffer {
    val file = File(resourceCopy(path))
    return file.inputStream().channel.use { it.map(FileChannel.MapMode.READ_ONLY, 0, it.size()) }
}

/**
 * The resources that litemirror recorded: [tensors] is the golden folder, and [cases] has the
 * sources and the answers. Each difference goes to [errors], so that the test runs to its end.
 * The files go by the tensors' positions, which are given if a signature leaves some tensors out.
 */
internal class GoldenFolder(
    val tensors: String,
    val cases: String,
    val errors: ErrorCollector,
    dumpSubfolder: String = "",
    val inputPositions: List<Int>? = null,
    val outputPositions: List<Int>? = null,
) {
    /** Where the app's tensors are written for `litemirror verify`. */
    val dumps = File(
        System.getenv("LITEMIRROR_DUMPS") ?: "${System.getProperty("java.io.tmpdir")}/dumps",
        dumpSubfolder,
    )
}

/** One recorded run of [graph], or in a second stage, its run on one [crop] of that case. */
internal class GoldenCase(
    private val folder: GoldenFolder,
    private val number: Int,
    private val graph: Graph,
    private val crop: Int? = null,
) {
    private val prefix = "case${number}_" + crop?.let { "crop${it}_" }.orEmpty()

    /** The golden folder's tolerances, by their names. */
    val tolerances: Map<String, Double> by lazy {
        val lines = recorded("tolerances.txt").toByteArray().decodeToString().trim().lines()
        lines.map { it.split(' ') }.associate { (name, number) -> name to number.toDouble() }
    }

    /** What was recorded for [input]: RGBA pixels, samples, UTF-8 text or the tensor's values. */
    fun source(input: Int): ByteBuffer = recorded("source$input.bin")

    fun floatArray(input: Int): FloatArray =
        source(input).asFloatBuffer().let { FloatArray(it.remaining()).also(it::get) }

    fun longArray(input: Int): LongArray =
        source(input).asLongBuffer().let { LongArray(it.remaining()).also(it::get) }

    fun intArray(input: Int): IntArray =
        source(input).asIntBuffer().let { IntArray(it.remaining()).also(it::get) }

    fun shortArray(input: Int): ShortArray =
        source(input).asShortBuffer().let { ShortArray(it.remaining()).also(it::get) }

    fun byteArray(input: Int): ByteArray = source(input).toByteArray()

    fun booleanArray(input: Int): BooleanArray = byteArray(input).map { it > 0 }.toBooleanArray()

    fun text(input: Int): String = byteArray(input).decodeToString()

    fun recorded(name: String): ByteBuffer = resource("${folder.cases}/$prefix$name")

    /** Calls [run], and then dumps the tensors, even if it threw. */
    fun <Answer> dumping(run: () -> Answer): Answer = try {
        run()
    } finally {
        folder.dumps.mkdirs()
        for ((kind, tensors) in listOf("input" to graph.inputs, "output" to graph.outputs)) {
            tensors.forEachIndexed { at, tensor ->
                File(folder.dumps, file(kind, at)).writeBytes(tensor.bytes().toByteArray())
            }
        }
    }

    /** The prepared inputs must have exactly the golden bytes. */
    fun checkInputs(positions: List<Int>) {
        for (at in positions) {
            if (graph.inputs[at].bytes() != golden("input", at)) fail("input $at has other bytes")
        }
    }

    fun checkCameraInput(position: Int) {
        val isSame = graph.inputs[position].bytes() == recorded("camera_input.bin")
        if (!isSame) fail("input $position has other bytes for a rotated YUV frame")
    }

    /** Features in floats may differ by their rounding, since logarithms and sines do. */
    fun checkFeatures(position: Int) {
        val found = graph.inputs[position]
        val expected = TensorData(found.spec)
        expected.putOutput(golden("input", position), found.shape)
        val difference = differences(found, expected).max()
        val tolerance = 1e-6 * expected.floats().maxOf { abs(it) } + 1e-9
        if (difference > tolerance) fail("input $position is off by $difference")
    }

    /** Kernels round differently on each device, so the tolerances were measured. */
    fun checkOutputs() {
        for ((at, expected) in goldenOutputs().withIndex()) {
            val errors = differences(graph.outputs[at], expected)
            val typical = sqrt(errors.sumOf { it * it } / maxOf(errors.size, 1))
            checkGap("output $at", errors.maxOrNull() ?: 0.0, "largest$at")
            checkGap("a typical value of output $at", typical, "typical$at")
        }
    }

    /** A measure that has no tolerance is not judged. */
    fun checkGap(what: String, size: Double, measure: String) {
        val tolerance = tolerances[measure] ?: return
        if (!(size <= tolerance)) fail("$what is off by $size; its tolerance is $tolerance")
    }

    fun goldenOutputs(): List<TensorData> = graph.outputs.mapIndexed { at, output ->
        TensorData(output.spec).apply { putOutput(golden("output", at), output.shape) }
    }

    fun fail(difference: String) {
        val advice = "For the cause, run: litemirror verify ${folder.tensors} ${folder.dumps}"
        val place = "Case $number" + crop?.let { ", crop $it" }.orEmpty()
        folder.errors.addError(AssertionError("$place: $difference. $advice"))
    }

    private fun file(kind: String, at: Int): String {
        val positions = if (kind == "input") folder.inputPositions else folder.outputPositions
        return "$prefix$kind${positions?.takeIf { crop == null }?.get(at) ?: at}.bin"
    }

    private fun golden(kind: String, at: Int) = resource("${folder.tensors}/${file(kind, at)}")

    /** In the tensor's own units. NaN equals only NaN. */
    private fun differences(found: TensorData, expected: TensorData): DoubleArray {
        if (found.size != expected.size) return doubleArrayOf(Double.POSITIVE_INFINITY)
        val (ours, theirs) = listOf(found, expected).map(::stored)
        return DoubleArray(found.size) { at ->
            val difference = if (ours(at).equals(theirs(at))) 0.0 else abs(ours(at) - theirs(at))
            if (difference.isNaN()) Double.POSITIVE_INFINITY else difference
        }
    }

    private fun stored(tensor: TensorData): (Int) -> Double {
        if (tensor.spec.dataType == TensorDataType.FLOAT32) {
            val floats = tensor.sharedFloats()
            return { floats[it].toDouble() }
        }
        val integers = tensor.longs()
        return { integers[it].toDouble() }
    }
}

internal fun ByteBuffer.toByteArray(): ByteArray = ByteArray(remaining()).also(::get)
