package litemirror

import kotlin.math.abs
import kotlin.math.pow
import kotlin.math.sqrt

/** Judges the answer of the device's own run by its meaning, on the measures of `verify`. */
internal fun GoldenCase.checkRun(found: Any, expected: Any) {
    when (expected) {
        is List<*> -> checkLists(found as List<*>, expected)
        is LandmarkResult -> checkLandmarks(found as LandmarkResult, expected)
        is Segmentation -> checkMasks((found as Segmentation).mask, expected.mask)
        is DepthResult -> checkDepths((found as DepthResult).depth, expected.depth)
        is Picture -> checkPictures((found as Picture).pixels, expected.pixels)
        is FloatArray -> checkVectors(found as FloatArray, expected)
        is String -> {
            val share = editDistance(found as String, expected) / maxOf(expected.length, 1)
            checkGap("the text '$found'", share, "text")
        }
        else -> fail("the test cannot judge a ${expected::class.simpleName}")
    }
}

private fun GoldenCase.checkLists(found: List<*>, expected: List<*>) {
    (found + expected).firstOrNull { it !is Category && it !is Detection && it !is Keypoint }?.let {
        return fail("the test cannot judge a list of ${it::class.simpleName}")
    }
    val (ours, theirs) = listOf(found, expected).map { it.filterIsInstance<Category>() }
    for (head in (ours + theirs).map { it.head }.distinct()) {
        checkClasses(ours.filter { it.head == head }, theirs.filter { it.head == head })
    }
    checkDetections(found.filterIsInstance<Detection>(), expected.filterIsInstance<Detection>())
    checkKeypoints(found.filterIsInstance<Keypoint>(), expected.filterIsInstance<Keypoint>())
}

private fun GoldenCase.checkClasses(found: List<Category>, expected: List<Category>) {
    val indices = (found + expected).map { it.index }.distinct()
    val (ours, theirs) = listOf(found, expected).map { side ->
        side.associate { it.index to it.score }.withDefault { tolerances.getValue("threshold") }
    }
    val scale = expected.fold(1.0) { largest, item -> maxOf(largest, abs(item.score)) }
    val worst = indices.maxOf { abs(ours.getValue(it) - theirs.getValue(it)) }
    val isRanking = indices.size > 1 && found.isNotEmpty() && expected.isNotEmpty()
    checkGap("a class's score", worst / scale, if (isRanking) "class_score" else "score")
    if (!isRanking) return
    val (best, wanted) = listOf(found, expected).map { it.first().index }
    val ourLead = ours.getValue(best) - ours.getValue(wanted)
    val theirLead = theirs.getValue(wanted) - theirs.getValue(best)
    checkGap("the lead of class $best over $wanted", maxOf(ourLead, theirLead) / scale, "lead")
}

/** What scores near the threshold may come and go, and so may what NMS all but suppresses. */
private fun GoldenCase.checkDetections(found: List<Detection>, expected: List<Detection>) {
    val threshold = tolerances.getValue("threshold")
    val candidates = found.flatMap { ours -> expected.map { ours to it } }
        .filter { (ours, theirs) -> overlap(ours, theirs) > 0.3 }
        .sortedBy { (ours, theirs) -> abs(ours.score - theirs.score) - overlap(ours, theirs) }
    val matched = mutableListOf<Detection>()
    for ((ours, theirs) in candidates) {
        if (matched.any { it === ours || it === theirs }) continue
        matched += listOf(ours, theirs)
        if (maxOf(ours.score, theirs.score) - threshold <= tolerances.getValue("score")) continue
        checkGap("the score of $ours", abs(ours.score - theirs.score), "score")
        checkGap("the box of $ours", 1 - overlap(ours, theirs), "box")
        val side = maxOf(theirs.box.width, theirs.box.height, 1.0)
        checkKeypoints(ours.keypoints.orEmpty(), theirs.keypoints.orEmpty(), side)
    }
    for ((words, side) in listOf("an extra" to found, "a missing" to expected)) {
        val near = tolerances.getValue("near")
        val lone = side.filter { one -> matched.none { overlap(one, it) > near } }
        lone.forEach { checkGap("$words $it", it.score - threshold, "score") }
    }
}

private fun GoldenCase.checkLandmarks(found: LandmarkResult, expected: LandmarkResult) {
    checkKeypoints(found.keypoints, expected.keypoints)
    checkGap("the presence", abs(found.presence - expected.presence), "score")
    val (ours, theirs) = listOf(found, expected).map { result ->
        result.handedness?.let { abs(it.index - it.score) } ?: 0.0
    }
    checkGap("the handedness", abs(ours - theirs), "score")
}

/** A point that is hardly seen may be anywhere. */
private fun GoldenCase.checkKeypoints(
    found: List<Keypoint>,
    expected: List<Keypoint>,
    side: Double = tolerances.getValue("side"),
) {
    for ((ours, theirs) in found.zip(expected)) {
        val score = listOfNotNull(ours.score, theirs.score).minOrNull()
        if (score != null && score - 0.3 <= tolerances.getValue("score")) continue
        val depth = (ours.z ?: 0.0) - (theirs.z ?: 0.0)
        val offsets = listOf(ours.x - theirs.x, ours.y - theirs.y, depth)
        checkGap("$ours", sqrt(offsets.sumOf { it * it }) / side, "keypoint")
    }
    val changes = found.zip(expected) { a, b -> (a.score ?: 0.0) - (b.score ?: 0.0) }
    val typical = rootMeanSquare(changes.size, changes::get)
    checkGap("a keypoint's typical score", typical, "keypoint_score")
}

private fun GoldenCase.checkMasks(found: IntArray, expected: IntArray) {
    for (index in found.asList().union(expected.asList())) {
        val union = found.indices.count { found[it] == index || expected[it] == index }
        val wrong = found.indices.count { (found[it] == index) != (expected[it] == index) }
        val area = maxOf(union.toDouble(), 0.02 * found.size)
        checkGap("the mask of class $index", wrong / area, "mask")
    }
}

private fun GoldenCase.checkDepths(found: FloatArray, expected: FloatArray) {
    val low = expected.minOf { if (it.isNaN()) Float.MAX_VALUE else it }
    val high = expected.maxOf { if (it.isNaN()) low else it }
    val typical = rootMeanSquare(found.size) {
        if (expected[it].isNaN()) 0.0 else found[it].toDouble() - expected[it]
    }
    checkGap("a typical depth", typical / if (high > low) high - low else 1f, "image")
}

private fun GoldenCase.checkPictures(found: IntArray, expected: IntArray) {
    fun level(pixels: IntArray, at: Int) = ((pixels[at / 3] shr (at % 3 * 8)) and 0xFF) / 255.0
    val typical = rootMeanSquare(3 * found.size) { level(found, it) - level(expected, it) }
    checkGap("a typical pixel", typical, "image")
}

private fun GoldenCase.checkVectors(found: FloatArray, expected: FloatArray) {
    if (found.contentEquals(expected)) return
    val (ours, theirs) = listOf(found, expected).map { side ->
        rootMeanSquare(side.size) { side[it].toDouble() }
    }
    val difference = rootMeanSquare(found.size) { found[it].toDouble() - expected[it] }
    val product = found.indices.sumOf { found[it].toDouble() * expected[it] } / found.size
    checkGap("the embedding's cosine", 1 - product / (ours * theirs), "embedding")
    checkGap("a typical value", difference / maxOf(ours, theirs), "values")
}

private fun rootMeanSquare(count: Int, value: (Int) -> Double): Double =
    sqrt((0..<count).sumOf { value(it).pow(2) } / maxOf(count, 1))

/** Intersection over union, with a pixel added to each size. It is 0 for two classes. */
private fun overlap(first: Detection, second: Detection): Double {
    if (first.index != second.index) return 0.0
    val (a, b) = listOf(first.box, second.box)
    val across = minOf(a.x + a.width, b.x + b.width) + 1 - maxOf(a.x, b.x)
    val down = minOf(a.y + a.height, b.y + b.height) + 1 - maxOf(a.y, b.y)
    val shared = maxOf(across, 0.0) * maxOf(down, 0.0)
    return shared / ((a.width + 1) * (a.height + 1) + (b.width + 1) * (b.height + 1) - shared)
}

private fun editDistance(first: String, second: String): Double {
    var above = List(second.length + 1) { it }
    for (ours in first) {
        val row = mutableListOf(above[0] + 1)
        for ((at, theirs) in second.withIndex()) {
            row += minOf(above[at + 1] + 1, row[at] + 1, above[at] + if (ours == theirs) 0 else 1)
        }
        above = row
    }
    return above.last().toDouble()
}
