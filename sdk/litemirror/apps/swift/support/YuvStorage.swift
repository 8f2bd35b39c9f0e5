import Foundation

// A debug build inlines nothing from other files, so all that a loop calls is in this one.

/// How YUV becomes RGB. Android's cameras use BT.601, and an iPhone's HD frames BT.709.
nonisolated public enum YuvMatrix: Sendable { case bt601, bt709 }

/// The three planes of a YUV frame, which are read as RGB pixels.
nonisolated struct YuvStorage {
  private let y, u, v: FrameStorage.Plane
  private let tables: YuvTables

  init(
    y: FrameStorage.Plane, u: FrameStorage.Plane, v: FrameStorage.Plane,
    matrix: YuvMatrix, videoRange: Bool
  ) {
    (self.y, self.u, self.v) = (y, u, v)
    tables = .shared(matrix, isVideo: videoRange)
  }

  /// Reads the pixel at each of `xs` and `ys`.
  func read(xs: [Int], ys: [Int], into pixels: inout [Pixel]) {
    withBytes { $0.read(xs: xs, ys: ys, into: &pixels) }
  }

  /// Reads the pixels at `xs` of any row.
  func rowReader(xs: [Int]) -> FrameLineReader {
    if let run = AdjacentPlaces(xs) {
      return { row, pixels in withBytes { $0.read(run, y: row, into: &pixels) } }
    }
    return { row, pixels in withBytes { $0.read(xs: xs, y: row, into: &pixels) } }
  }

  @inline(__always)
  private func withBytes(_ body: (YuvBytes) -> Void) {
    y.data.withUnsafeBytes { (yBytes: UnsafeRawBufferPointer) in
      u.data.withUnsafeBytes { (uBytes: UnsafeRawBufferPointer) in
        v.data.withUnsafeBytes { (vBytes: UnsafeRawBufferPointer) in
          tables.terms.withUnsafeBufferPointer { terms in
            let bytes = YuvBytes(
              luma: yBytes, u: uBytes, v: vBytes, yRowStride: y.rowStride,
              uvRowStride: u.rowStride, uvPixelStride: u.pixelStride, terms: terms)
            body(bytes)
          }
        }
      }
    }
  }
}

/// Neighbouring places in a row, in either direction.
nonisolated private struct AdjacentPlaces {
  let xs: Range<Int>
  let isReversed: Bool

  init?(_ places: [Int]) {
    guard let first = places.first, let last = places.last else { return nil }
    xs = min(first, last)..<max(first, last) + 1
    isReversed = last < first
    guard places == (isReversed ? Array(xs.reversed()) : Array(xs)) else { return nil }
  }
}

/// What each level of Y, U and V adds to blue, green and red, in 65536ths.
nonisolated private struct YuvTables {
  private static let bt601Full = Self(0, 65536, 91881, 22554, 46802, 116130)
  private static let bt601Video = Self(16, 76309, 104597, 25675, 53279, 132201)
  private static let bt709Full = Self(0, 65536, 103206, 12276, 30679, 121609)
  private static let bt709Video = Self(16, 76309, 117489, 13975, 34925, 138438)

  /// The 256 entries for Y, then those for U, and then those for V.
  let terms: [SIMD4<Int32>]

  static func shared(_ matrix: YuvMatrix, isVideo: Bool) -> Self {
    switch matrix {
    case .bt601: return isVideo ? bt601Video : bt601Full
    case .bt709: return isVideo ? bt709Video : bt709Full
    }
  }

  private init(
    _ black: Int32, _ luma: Int32, _ redV: Int32, _ greenU: Int32, _ greenV: Int32, _ blueU: Int32
  ) {
    let levels = Int32(0)...255
    let y = levels.map { SIMD4(luma, luma, luma, 0) &* ($0 - black) &+ 32768 }
    let u = levels.map { SIMD4(blueU, -greenU, 0, 0) &* ($0 - 128) }
    let v = levels.map { SIMD4(0, -greenV, redV, 0) &* ($0 - 128) }
    terms = y + u + v
  }
}

/// The planes and the tables of a YUV frame, for the duration of `withBytes`.
nonisolated private struct YuvBytes {
  let luma, u, v: UnsafeRawBufferPointer
  let yRowStride, uvRowStride, uvPixelStride: Int
  let terms: UnsafeBufferPointer<SIMD4<Int32>>

  func read(xs: [Int], ys: [Int], into pixels: inout [Pixel]) {
    pixels.withUnsafeMutableBufferPointer { pixels in
      for at in 0..<pixels.count { pixels[at] = pixel(xs[at], ys[at]) }
    }
  }

  func read(xs: [Int], y: Int, into pixels: inout [Pixel]) {
    precondition(xs.count == pixels.count)
    pixels.withUnsafeMutableBufferPointer { pixels in
      for at in xs.indices { pixels[at] = pixel(xs[at], y) }
    }
  }

  /// Two neighbours share their chroma, so they are converted together.
  func read(_ run: AdjacentPlaces, y: Int, into pixels: inout [Pixel]) {
    precondition(run.xs.count == pixels.count)
    let (first, end) = (run.xs.lowerBound, run.xs.upperBound)
    pixels.withUnsafeMutableBufferPointer { pixels in
      for pair in (first + 1) / 2..<end / 2 {
        let x = 2 &* pair
        let both = pixelPair(x, y)
        pixels[x &- first] = both.x
        pixels[x &- first &+ 1] = both.y
      }
      // Either end may be half of a pair.
      pixels[0] = pixel(first, y)
      pixels[end - 1 - first] = pixel(end - 1, y)
      if run.isReversed { pixels.reverse() }
    }
  }

  /// Blue is the first lane, since a `Pixel` has it in its lowest byte.
  @inline(__always)
  private func pixel(_ x: Int, _ y: Int) -> Pixel {
    let sums = lumaTerms(x, y) &+ chromaTerms(x, y)
    var bytes = SIMD4<UInt8>()
    for lane in 0..<4 { bytes[lane] = level(sums[lane]) }
    return unsafeBitCast(bytes, to: Pixel.self)
  }

  @inline(__always)
  private func pixelPair(_ x: Int, _ y: Int) -> SIMD2<Pixel> {
    let chroma = chromaTerms(x, y)
    let sums = SIMD8(lowHalf: lumaTerms(x, y) &+ chroma, highHalf: lumaTerms(x &+ 1, y) &+ chroma)
    var bytes = SIMD8<UInt8>()
    for lane in 0..<8 { bytes[lane] = level(sums[lane]) }
    return unsafeBitCast(bytes, to: SIMD2<Pixel>.self)
  }

  @inline(__always)
  private func lumaTerms(_ x: Int, _ y: Int) -> SIMD4<Int32> {
    terms[Int(luma[y &* yRowStride &+ x])]
  }

  @inline(__always)
  private func chromaTerms(_ x: Int, _ y: Int) -> SIMD4<Int32> {
    let at = (y >> 1) &* uvRowStride &+ (x >> 1) &* uvPixelStride
    return terms[256 + Int(u[at])] &+ terms[512 + Int(v[at])]
  }

  @inline(__always)
  private func level(_ sum: Int32) -> UInt8 {
    UInt8(truncatingIfNeeded: min(max(sum >> 16, 0), 255))
  }
}
