package litemirror

import kotlin.math.PI
import kotlin.math.cos
import kotlin.math.sin

/**
 * The discrete Fourier transform of any [size]. One that is no power of two, such as Whisper's
 * 400, becomes a convolution with a chirp, of a size that is one (Bluestein's algorithm).
 */
internal class FourierTransform(private val size: Int) {
    private val isDirect = size.countOneBits() == 1
    private val length = if (isDirect) size else 4 * size.takeHighestOneBit()
    private val roots = Complexes(length / 2) { -2 * PI * it / length }
    private val chirp = Complexes(size) { -PI * (it.toLong() * it % (2 * size)) / size }
    private val work = Complexes(length)
    private val kernel = Complexes(length).apply {
        for (at in 1 - size..<size) {
            val tap = maxOf(at, -at)
            re[at.mod(length)] = chirp.re[tap] / length
            im[at.mod(length)] = -chirp.im[tap] / length
        }
        transform(this)
    }

    /** Of [signal], cut or filled with zeros to the size, for as many bins as [result] has. */
    fun squaredMagnitudes(signal: DoubleArray, result: DoubleArray) {
        work.re.fill(0.0)
        work.im.fill(0.0)
        signal.copyInto(work.re, endIndex = minOf(signal.size, size))
        if (!isDirect) {
            // Transforming the conjugate undoes a transform, but for a phase that is not needed.
            work.multiplyBy(chirp)
            transform(work)
            work.multiplyBy(kernel)
            for (at in work.im.indices) work.im[at] = -work.im[at]
        }
        transform(work)
        for (at in result.indices) {
            result[at] = work.re[at] * work.re[at] + work.im[at] * work.im[at]
        }
    }

    /** In place, in halves. */
    private fun transform(values: Complexes) {
        val re = values.re
        val im = values.im
        val shift = length.countLeadingZeroBits() + 1
        for (at in 0..<length) {
            val other = Integer.reverse(at) ushr shift
            if (at < other) {
                re[at] = re[other].also { re[other] = re[at] }
                im[at] = im[other].also { im[other] = im[at] }
            }
        }
        var half = 1
        while (half < length) {
            val stride = length / (2 * half)
            for (pair in 0..<length / 2) {
                val within = pair and (half - 1)
                val even = 2 * pair - within
                val odd = even + half
                val root = within * stride
                val turnedRe = re[odd] * roots.re[root] - im[odd] * roots.im[root]
                val turnedIm = re[odd] * roots.im[root] + im[odd] * roots.re[root]
                re[odd] = re[even] - turnedRe
                im[odd] = im[even] - turnedIm
                re[even] += turnedRe
                im[even] += turnedIm
            }
            half *= 2
        }
    }

    private class Complexes(count: Int) {
        val re = DoubleArray(count)
        val im = DoubleArray(count)

        /** On the unit circle. Each comes from its own angle, since a recurrence would drift. */
        constructor(count: Int, angle: (Int) -> Double) : this(count) {
            for (at in 0..<count) {
                re[at] = cos(angle(at))
                im[at] = sin(angle(at))
            }
        }

        fun multiplyBy(factors: Complexes) {
            for (at in factors.re.indices) {
                val real = re[at] * factors.re[at] - im[at] * factors.im[at]
                im[at] = re[at] * factors.im[at] + im[at] * factors.re[at]
                re[at] = real
            }
        }
    }
}
