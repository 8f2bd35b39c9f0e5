import Foundation

/// A region of a frame, rotated clockwise by `angle` degrees, for a second-stage model. Results are
/// in the pixels of the whole photo.
nonisolated public struct Crop: Frame {
  public let placement: Placement
  fileprivate let source: any Frame
  private let centerX, centerY, regionWidth, regionHeight, angle: Double
  private let cosine, sine: Double
  private let repeatsEdge: Bool
  /// Where in its square a pixel lies. MediaPipe takes that for its corner.
  private let pixelCenter: Double
  /// From the crop's pixels to offsets from its centre, before the turn.
  private let toOffsets: Transform

  public init(
    _ source: any Frame, centerX: Double, centerY: Double, width: Double, height: Double,
    angle: Double = 0
  ) throws {
    try self.init(source, centerX, centerY, width, height, angle, warp: nil)
  }

  /// The frame at the size of a recipe's tensor, cropped and resized in one step.
  init(warping frame: any Frame, by recipe: ImageRecipe) throws {
    let (across, down) = (Double(frame.width), Double(frame.height))
    let crop =
      try frame as? Crop
      ?? Crop(frame, centerX: across / 2, centerY: down / 2, width: across, height: down)
    var (width, height) = (crop.regionWidth, crop.regionHeight)
    if recipe.resize != .stretch, let columns = recipe.width, let rows = recipe.height {
      let steps = (width / Double(columns), height / Double(rows))
      let step = recipe.resize == .pad ? max(steps.0, steps.1) : min(steps.0, steps.1)
      (width, height) = (step * Double(columns), step * Double(rows))
    }
    try self.init(crop.source, crop.centerX, crop.centerY, width, height, crop.angle, warp: recipe)
  }

  private init(
    _ source: any Frame, _ centerX: Double, _ centerY: Double, _ width: Double, _ height: Double,
    _ angle: Double, warp: ImageRecipe?
  ) throws {
    let numbers = [centerX, centerY, width, height, angle]
    guard numbers.allSatisfy({ abs($0) < Double(Int32.max) }), width > 0, height > 0 else {
      throw ModelError.invalidInput(
        "A crop needs finite numbers and a positive size; got \(numbers)")
    }
    self.source = source
    (self.centerX, self.centerY, self.angle) = (centerX, centerY, angle)
    (regionWidth, regionHeight) = (width, height)
    repeatsEdge = warp != nil && warp?.resize != .pad
    pixelCenter = warp == nil ? 0.5 : 0
    // Rounding hides the last bits, in which the platforms' sines differ.
    let steps = 16_777_216.0
    cosine = Double(nearest(cos(angle * (.pi / 180)) * steps)) / steps
    sine = Double(nearest(sin(angle * (.pi / 180)) * steps)) / steps
    let columns = warp?.width ?? max(1, nearest(width))
    let rows = warp?.height ?? max(1, nearest(height))
    toOffsets = Transform(
      xx: width / Double(columns), dx: -width / 2, yy: height / Double(rows), dy: -height / 2)
    let turn = Transform(xx: cosine, xy: -sine, dx: centerX, yx: sine, yy: cosine, dy: centerY)
    placement = source.placement.derived(
      width: columns, height: rows, transform: turn.after(toOffsets))
  }

  public func read(xs: [Int], ys: [Int], padColor: Pixel, into pixels: inout [Pixel]) {
    // Positions in the source, in 2048ths of a pixel.
    var (across, down) = (xs, ys)
    for at in pixels.indices {
      let u = (Double(xs[at]) + pixelCenter) * toOffsets.xx + toOffsets.dx
      let v = (Double(ys[at]) + pixelCenter) * toOffsets.yy + toOffsets.dy
      across[at] = fixedPoint(u * cosine) + fixedPoint(centerX - pixelCenter - v * sine)
      down[at] = fixedPoint(u * sine) + fixedPoint(centerY - pixelCenter + v * cosine)
    }
    var neighbours = Neighbours(count: pixels.count)
    neighbours.across = across.map { Int32($0 & 2047) }
    neighbours.down = down.map { Int32($0 & 2047) }
    neighbours.corners = (0..<4).map { corner in
      readSource(
        xs: across.map { $0 >> 11 + corner % 2 }, ys: down.map { $0 >> 11 + corner / 2 },
        padColor: padColor)
    }
    neighbours.blend(into: &pixels)
  }

  /// The source's pixels at points that may lie beyond it.
  private func readSource(xs: [Int], ys: [Int], padColor: Pixel) -> [Pixel] {
    let (lastColumn, lastRow) = (source.width - 1, source.height - 1)
    let columns = xs.map { min(max($0, 0), lastColumn) }
    let rows = ys.map { min(max($0, 0), lastRow) }
    var pixels = [Pixel](repeating: 0, count: xs.count)
    source.read(xs: columns, ys: rows, padColor: padColor, into: &pixels)
    if repeatsEdge { return pixels }
    for at in pixels.indices where columns[at] != xs[at] || rows[at] != ys[at] {
      pixels[at] = padColor
    }
    return pixels
  }

  private func fixedPoint(_ position: Double) -> Int { Int((position * 2048 + 0.5).rounded(.down)) }
}

nonisolated extension Frame {
  /// The whole picture that this one is part of.
  var photo: any Frame { (self as? Crop)?.source.photo ?? self }
}
