import Foundation

/// An upright picture that a model can run on: a `CameraFrame`, or a `Crop` of one.
nonisolated public protocol Frame: Sendable {
  var placement: Placement { get }

  /// Reads the pixel at each of `xs` and `ys`. Beyond the photo lies `padColor`.
  func read(xs: [Int], ys: [Int], padColor: Pixel, into pixels: inout [Pixel])
}

nonisolated extension Frame {
  public var width: Int { placement.width }
  public var height: Int { placement.height }
}

/// Pixels as a camera or a bitmap holds them. Alpha is ignored. `Data` that was made without a
/// copy must stay as it is until `run` returns.
///
/// `rotation` is the clockwise angle that makes the picture upright: 0, 90, 180 or 270 degrees.
/// Mirroring comes after it. Strides default to those of packed rows. A buffer that is too short
/// for its sizes throws `ModelError.invalidInput`.
nonisolated public struct CameraFrame: Frame {
  public let placement: Placement
  private let storage: Storage
  private let swapsAxes: Bool
  private let columns: Axis
  private let rows: Axis

  /// Four bytes for each pixel, with alpha first and then red.
  public static func argb(
    _ data: Data, width: Int, height: Int, rowStride: Int? = nil,
    rotation: Int = 0, mirrored: Bool = false
  ) throws -> CameraFrame {
    let plane = try Plane("data", data, width, height, rowStride, pixelStride: 4, pixelSize: 4)
    return try Self(.interleaved(plane, 1, 2, 3), width, height, rotation, mirrored)
  }

  /// Four bytes for each pixel, with red first.
  public static func rgba(
    _ data: Data, width: Int, height: Int, rowStride: Int? = nil,
    rotation: Int = 0, mirrored: Bool = false
  ) throws -> CameraFrame {
    let plane = try Plane("data", data, width, height, rowStride, pixelStride: 4, pixelSize: 4)
    return try Self(.interleaved(plane, 0, 1, 2), width, height, rotation, mirrored)
  }

  /// Four bytes for each pixel, with blue first.
  public static func bgra(
    _ data: Data, width: Int, height: Int, rowStride: Int? = nil,
    rotation: Int = 0, mirrored: Bool = false
  ) throws -> CameraFrame {
    let plane = try Plane("data", data, width, height, rowStride, pixelStride: 4, pixelSize: 4)
    return try Self(.interleaved(plane, 2, 1, 0), width, height, rotation, mirrored)
  }

  /// Three planes. For the two of NV12, give the second as `u` and its `dropFirst()` as `v`, with
  /// a pixel stride of 2. With `videoRange`, luma runs from 16 to 235.
  public static func yuv420(
    y: Data, u: Data, v: Data, width: Int, height: Int,
    yRowStride: Int? = nil, uvRowStride: Int? = nil, uvPixelStride: Int = 1,
    videoRange: Bool = false, rotation: Int = 0, mirrored: Bool = false, matrix: YuvMatrix = .bt601
  ) throws -> CameraFrame {
    let (columns, rows) = ((width + 1) / 2, (height + 1) / 2)
    let storage = try Storage.yuv(
      Plane("y", y, width, height, yRowStride, pixelStride: 1),
      Plane("u", u, columns, rows, uvRowStride, pixelStride: uvPixelStride),
      Plane("v", v, columns, rows, uvRowStride, pixelStride: uvPixelStride),
      YuvRange(matrix, isVideo: videoRange))
    return try Self(storage, width, height, rotation, mirrored)
  }

  private init(_ storage: Storage, _ width: Int, _ height: Int, _ rotation: Int, _ mirrored: Bool)
    throws
  {
    guard [0, 90, 180, 270].contains(rotation) else {
      throw ModelError.invalidInput("rotation must be 0, 90, 180 or 270; got \(rotation)")
    }
    self.storage = storage
    let swaps = rotation == 90 || rotation == 270
    swapsAxes = swaps
    columns = Axis(width, flipped: (rotation == 180 || rotation == 270) != (mirrored && !swaps))
    rows = Axis(height, flipped: (rotation == 90 || rotation == 180) != (mirrored && swaps))
    placement = Placement(width: swaps ? height : width, height: swaps ? width : height)
  }

  public func read(xs: [Int], ys: [Int], padColor: Pixel, into pixels: inout [Pixel]) {
    switch storage {
    case .interleaved(let plane, let red, let green, let blue):
      plane.data.withUnsafeBytes { (bytes: UnsafeRawBufferPointer) in
        gather(xs, ys, into: &pixels) { x, y in
          let at = y * plane.rowStride + 4 * x
          return rgb(Int32(bytes[at + red]), Int32(bytes[at + green]), Int32(bytes[at + blue]))
        }
      }
    case .yuv(let luma, let u, let v, let range):
      luma.data.withUnsafeBytes { (yBytes: UnsafeRawBufferPointer) in
        u.data.withUnsafeBytes { (uBytes: UnsafeRawBufferPointer) in
          v.data.withUnsafeBytes { (vBytes: UnsafeRawBufferPointer) in
            gather(xs, ys, into: &pixels) { x, y in
              let at = (y >> 1) &* u.rowStride &+ (x >> 1) &* u.pixelStride
              let level = yBytes[y &* luma.rowStride &+ x]
              return rgb(Int32(level), Int32(uBytes[at]), Int32(vBytes[at]))
            }
          }
        }
      }
      range.convert(&pixels)
    }
  }

  @inline(__always)
  private func gather(
    _ xs: [Int], _ ys: [Int], into pixels: inout [Pixel], stored: (Int, Int) -> Pixel
  ) {
    let (across, down) = swapsAxes ? (ys, xs) : (xs, ys)
    let (columns, rows) = (columns, rows)
    pixels.withUnsafeMutableBufferPointer { pixels in
      for at in 0..<min(pixels.count, across.count, down.count) {
        pixels[at] = stored(columns.stored(across[at]), rows.stored(down[at]))
      }
    }
  }
}

/// A stored axis, which is read backwards if it is flipped.
nonisolated private struct Axis {
  private let first: Int
  private let step: Int

  init(_ size: Int, flipped: Bool) {
    (first, step) = flipped ? (size - 1, -1) : (0, 1)
  }

  func stored(_ index: Int) -> Int { first &+ step &* index }
}

nonisolated private enum Storage {
  /// With the places of red, green and blue among a pixel's four bytes.
  case interleaved(Plane, Int, Int, Int)
  case yuv(Plane, Plane, Plane, YuvRange)
}

nonisolated private struct Plane {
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
        "The buffer \(name) is too short: it holds \(data.count), and \(rows) rows at a stride of "
          + "\(stride) need \(needed)")
    }
    self.data = data
    self.rowStride = stride
    self.pixelStride = pixelStride
  }
}
