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

  /// A line is a row, or a column if those are what lies together in memory.
  var linesAreColumns: Bool { (self as? CameraFrame)?.swapsAxes ?? false }

  /// A quicker way to read the pixels at the same `places` of one line after another.
  func lineReader(places: [Int], padColor: Pixel) -> FrameLineReader {
    if let camera = self as? CameraFrame { return camera.storedLineReader(places: places) }
    return { line, pixels in
      let ys = Array(repeating: line, count: places.count)
      read(xs: places, ys: ys, padColor: padColor, into: &pixels)
    }
  }
}

typealias FrameLineReader = (_ line: Int, _ pixels: inout [Pixel]) -> Void

/// Pixels as a camera or a bitmap holds them. Alpha is ignored. `Data` that was made without a
/// copy must stay as it is until `run` returns.
///
/// `rotation` is the clockwise angle that makes the picture upright: 0, 90, 180 or 270 degrees.
/// Mirroring comes after it. Strides default to those of packed rows. A buffer that is too short
/// for its sizes throws `ModelError.invalidInput`.
nonisolated public struct CameraFrame: Frame {
  private typealias Plane = FrameStorage.Plane

  public let placement: Placement
  private let storage: FrameStorage
  fileprivate let swapsAxes: Bool
  private let columns: Axis
  private let rows: Axis

  /// Four bytes for each pixel, with alpha first and then red.
  public static func argb(
    _ data: Data, width: Int, height: Int, rowStride: Int? = nil,
    rotation: Int = 0, mirrored: Bool = false
  ) throws -> CameraFrame {
    let plane = try Plane("data", data, width, height, rowStride, pixelStride: 4, pixelSize: 4)
    let order = FrameStorage.ChannelOrder(red: 1, green: 2, blue: 3)
    return try Self(.interleaved(plane, order), width, height, rotation, mirrored)
  }

  /// Four bytes for each pixel, with red first.
  public static func rgba(
    _ data: Data, width: Int, height: Int, rowStride: Int? = nil,
    rotation: Int = 0, mirrored: Bool = false
  ) throws -> CameraFrame {
    let plane = try Plane("data", data, width, height, rowStride, pixelStride: 4, pixelSize: 4)
    let order = FrameStorage.ChannelOrder(red: 0, green: 1, blue: 2)
    return try Self(.interleaved(plane, order), width, height, rotation, mirrored)
  }

  /// Four bytes for each pixel, with blue first.
  public static func bgra(
    _ data: Data, width: Int, height: Int, rowStride: Int? = nil,
    rotation: Int = 0, mirrored: Bool = false
  ) throws -> CameraFrame {
    let plane = try Plane("data", data, width, height, rowStride, pixelStride: 4, pixelSize: 4)
    let order = FrameStorage.ChannelOrder(red: 2, green: 1, blue: 0)
    return try Self(.interleaved(plane, order), width, height, rotation, mirrored)
  }

  /// Three planes. For the two of NV12, give the second as `u` and its `dropFirst()` as `v`, with
  /// a pixel stride of 2. With `videoRange`, luma runs from 16 to 235.
  public static func yuv420(
    y: Data, u: Data, v: Data, width: Int, height: Int,
    yRowStride: Int? = nil, uvRowStride: Int? = nil, uvPixelStride: Int = 1,
    videoRange: Bool = false, rotation: Int = 0, mirrored: Bool = false, matrix: YuvMatrix = .bt601
  ) throws -> CameraFrame {
    let (columns, rows) = ((width + 1) / 2, (height + 1) / 2)
    let yuv = try YuvStorage(
      y: Plane("y", y, width, height, yRowStride, pixelStride: 1),
      u: Plane("u", u, columns, rows, uvRowStride, pixelStride: uvPixelStride),
      v: Plane("v", v, columns, rows, uvRowStride, pixelStride: uvPixelStride),
      matrix: matrix, videoRange: videoRange)
    return try Self(.yuv(yuv), width, height, rotation, mirrored)
  }

  private init(
    _ storage: FrameStorage, _ width: Int, _ height: Int, _ rotation: Int, _ mirrored: Bool
  ) throws {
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
    let (across, down) = swapsAxes ? (ys, xs) : (xs, ys)
    storage.read(xs: columns.stored(across), ys: rows.stored(down), into: &pixels)
  }

  fileprivate func storedLineReader(places: [Int]) -> FrameLineReader {
    let readRow = storage.rowReader(xs: columns.stored(places))
    return { line, pixels in readRow(rows.stored(line), &pixels) }
  }
}

/// A stored axis, which is read backwards if it is flipped.
nonisolated private struct Axis {
  private let last: Int
  private let isFlipped: Bool

  init(_ size: Int, flipped: Bool) {
    (last, isFlipped) = (size - 1, flipped)
  }

  func stored(_ index: Int) -> Int { isFlipped ? last &- index : index }

  func stored(_ indices: [Int]) -> [Int] {
    guard isFlipped else { return indices }
    var flipped = indices
    for at in indices.indices { flipped[at] = stored(indices[at]) }
    return flipped
  }
}
