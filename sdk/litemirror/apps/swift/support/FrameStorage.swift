import Foundation

// A debug build inlines nothing from other files, so all that a loop calls is in this one.

/// A camera frame's pixels as they lie in memory, before any rotation or mirroring.
nonisolated enum FrameStorage {
  case interleaved(Plane, ChannelOrder)
  case yuv(YuvStorage)

  /// Reads the pixel at each of `xs` and `ys`.
  func read(xs: [Int], ys: [Int], into pixels: inout [Pixel]) {
    switch self {
    case .interleaved(let plane, let order):
      plane.data.withUnsafeBytes { (bytes: UnsafeRawBufferPointer) in
        let stride = plane.rowStride
        fillPixels(&pixels) { order.pixel(in: bytes, at: ys[$0] &* stride &+ 4 &* xs[$0]) }
      }
    case .yuv(let yuv):
      yuv.read(xs: xs, ys: ys, into: &pixels)
    }
  }

  /// Reads the pixels at `xs` of any row.
  func rowReader(xs: [Int]) -> FrameLineReader {
    switch self {
    case .interleaved(let plane, let order):
      return { y, pixels in
        plane.data.withUnsafeBytes { (bytes: UnsafeRawBufferPointer) in
          let start = y * plane.rowStride
          fillPixels(&pixels) { order.pixel(in: bytes, at: start &+ 4 &* xs[$0]) }
        }
      }
    case .yuv(let yuv):
      return yuv.rowReader(xs: xs)
    }
  }

  /// The places of the channels among a pixel's four bytes.
  struct ChannelOrder {
    let red, green, blue: Int

    fileprivate func pixel(in bytes: UnsafeRawBufferPointer, at start: Int) -> Pixel {
      let high = Pixel(bytes[start &+ red]) << 16 | Pixel(bytes[start &+ green]) << 8
      return high | Pixel(bytes[start &+ blue])
    }
  }

  struct Plane {
    let data: Data
    let rowStride: Int
    let pixelStride: Int

    /// The last row need not have its padding.
    init(
      _ name: String, _ data: Data, _ columns: Int, _ rows: Int, _ rowStride: Int?,
      pixelStride: Int, pixelSize: Int = 1
    ) throws {
      guard columns > 0, rows > 0 else {
        throw ModelError.invalidInput("A frame cannot be \(columns)x\(rows) pixels")
      }
      guard pixelStride > 0 else {
        throw ModelError.invalidInput("The pixel stride of \(name) must be positive")
      }
      let stride = rowStride ?? columns * pixelStride
      let rowSize = (columns - 1) * pixelStride + pixelSize
      guard stride >= rowSize else {
        throw ModelError.invalidInput(
          "The row stride of \(name) is \(stride), but a row takes \(rowSize)")
      }
      let needed = (rows - 1) * stride + rowSize
      guard data.count >= needed else {
        throw ModelError.invalidInput(
          "The buffer \(name) is too short: it holds \(data.count), and \(rows) rows at a stride "
            + "of \(stride) need \(needed)")
      }
      self.data = data
      self.rowStride = stride
      self.pixelStride = pixelStride
    }
  }
}

@inline(__always)
nonisolated private func fillPixels(_ pixels: inout [Pixel], with pixelAt: (Int) -> Pixel) {
  pixels.withUnsafeMutableBufferPointer { pixels in
    for at in 0..<pixels.count { pixels[at] = pixelAt(at) }
  }
}
