import Foundation

/// The discrete Fourier transform of any `size`. One that is no power of two, such as Whisper's
/// 400, becomes a convolution with a chirp, of a size that is one (Bluestein's algorithm).
nonisolated struct FourierTransform {
  private struct Complex {
    var re = 0.0
    var im = 0.0

    var conjugate: Complex { Complex(re: re, im: -im) }

    /// Each comes from its own angle, since a recurrence would drift.
    static func unit(angle: Double) -> Complex { Complex(re: cos(angle), im: sin(angle)) }

    static func * (a: Complex, b: Complex) -> Complex {
      Complex(re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re)
    }
  }

  private let size: Int
  private let roots: [Complex]
  private let chirp: [Complex]
  private let reversedBits: [Int]
  private var kernel: [Complex] = []

  init(size: Int) {
    self.size = size
    let isDirect = size.nonzeroBitCount == 1
    let length = isDirect ? size : 2 << (Int.bitWidth - size.leadingZeroBitCount)
    roots = (0..<length / 2).map { .unit(angle: -2 * Double.pi * Double($0) / Double(length)) }
    let squares = (0..<size).map { $0 * $0 % (2 * size) }
    chirp = squares.map { .unit(angle: -Double.pi * Double($0) / Double(size)) }
    var order = [0]
    while order.count < length { order = order.map { 2 * $0 } + order.map { 2 * $0 + 1 } }
    reversedBits = order
    guard !isDirect else { return }
    var taps = [Complex](repeating: Complex(), count: length)
    for at in 1 - size..<size {
      taps[(at + length) % length] = chirp[abs(at)].conjugate * Complex(re: 1 / Double(length))
    }
    kernel = transformed(taps)
  }

  /// Of `signal`, cut or filled with zeros to the size, up to half the sample rate.
  func squaredMagnitudes(_ signal: [Double]) -> [Double] {
    var values = [Complex](repeating: Complex(), count: reversedBits.count)
    for at in 0..<min(signal.count, size) { values[at].re = signal[at] }
    if !kernel.isEmpty {
      // Transforming the conjugate undoes a transform, but for a phase that is not needed.
      for at in chirp.indices { values[at] = values[at] * chirp[at] }
      values = zip(transformed(values), kernel).map { ($0 * $1).conjugate }
    }
    return transformed(values)[...(size / 2)].map { $0.re * $0.re + $0.im * $0.im }
  }

  /// In halves.
  private func transformed(_ given: [Complex]) -> [Complex] {
    var values = reversedBits.map { given[$0] }
    var half = 1
    while half < values.count {
      let stride = roots.count / half
      for pair in roots.indices {
        let within = pair & (half - 1)
        let place = 2 * pair - within
        let (even, odd) = (values[place], values[place + half] * roots[within * stride])
        values[place] = Complex(re: even.re + odd.re, im: even.im + odd.im)
        values[place + half] = Complex(re: even.re - odd.re, im: even.im - odd.im)
      }
      half *= 2
    }
    return values
  }
}
