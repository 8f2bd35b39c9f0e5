/// How a frame becomes a tensor: it is resized, and each level becomes (level - mean) / std, which
/// is then quantized if the tensor is. Without a mean, the levels are stored as they are.
///
/// A side that is nil follows the frame. `layout` names the tensor's axes, such as "NHWC".
struct ImageRecipe {
  enum Color {
    case rgb, bgr, grayscale, rgba

    /// The tensor's channels, where 0 to 3 stand for red, green, blue and alpha.
    var channels: [Int] {
      switch self {
      case .rgb: return [0, 1, 2]
      case .bgr: return [2, 1, 0]
      case .grayscale: return [0]
      case .rgba: return [0, 1, 2, 3]
      }
    }
  }

  enum Resize { case stretch, crop, pad }

  enum Filter { case bilinear, nearest }

  let width: Int?
  let height: Int?
  let layout: String
  let color: Color
  let resize: Resize
  let filter: Filter
  let antialias: Bool
  let padColor: Pixel
  var mean: [Float] = []
  var std: [Float] = []
}

/// Writes frames into a tensor. Its buffers and tables are kept while the frames' size is.
final class ImageInput {
  /// Where the tensor lies in the last frame's photo.
  private(set) var placement: Placement
  private let recipe: ImageRecipe
  private var canvas: Canvas?

  init(_ recipe: ImageRecipe) {
    self.recipe = recipe
    placement = Placement(width: recipe.width ?? 1, height: recipe.height ?? 1)
  }

  func write(_ frame: any Frame, to tensor: inout TensorData) throws {
    let canvas = canvas.flatMap { $0.isFor(frame) ? $0 : nil } ?? Canvas(recipe, frame, tensor.spec)
    self.canvas = canvas
    canvas.draw(frame)
    try tensor.store(canvas.values, shape: canvas.shape)
    placement = frame.placement.derived(
      width: canvas.width, height: canvas.height, transform: canvas.toFrame)
  }
}

/// The tensor's values for frames of one size. The padding is drawn only once.
private final class Canvas {
  private static let alpha = 3

  let width: Int
  let height: Int
  let shape: [Int]
  let toFrame: Transform
  private(set) var values: [Float]

  private let channels: [Int]
  private let pixelStride: Int
  private let channelStride: Int
  private let tables: [[Float]]
  private let left: Int
  private let top: Int
  private let horizontal: AxisScale
  private let vertical: AxisScale
  private var resizer: any Resizer

  init(_ recipe: ImageRecipe, _ frame: any Frame, _ spec: TensorSpec) {
    width = recipe.width ?? scaled(frame.width, recipe.height ?? frame.height, frame.height)
    height = recipe.height ?? scaled(frame.height, width, frame.width)
    channels = recipe.color.channels
    let sizes: [Character: Int] = ["H": height, "W": width, "C": channels.count]
    shape = recipe.layout.map { sizes[$0] ?? 1 }
    values = Array(repeating: 0, count: shape.reduce(1, *))

    let isPlanar = recipe.layout.hasSuffix("CHW")
    pixelStride = isPlanar ? 1 : channels.count
    channelStride = isPlanar ? width * height : 1
    tables = channels.indices.map { Self.table($0, recipe, spec) }
    (horizontal, vertical) = Self.scales(recipe.resize, frame.width, frame.height, width, height)
    resizer = resizerFor(horizontal, vertical, recipe)
    left = (width - horizontal.to) / 2
    top = (height - vertical.to) / 2
    toFrame = Transform(
      xx: horizontal.step, dx: horizontal.start - Double(left) * horizontal.step,
      yy: vertical.step, dy: vertical.start - Double(top) * vertical.step)
    pad(with: recipe.color == .grayscale ? grey(recipe.padColor) : recipe.padColor)
  }

  func isFor(_ frame: any Frame) -> Bool {
    frame.width == horizontal.from && frame.height == vertical.from
  }

  func draw(_ frame: any Frame) {
    resizer.resize(frame) { y, pixels in
      for (index, channel) in channels.enumerated() {
        let (table, pixelStride) = (tables[index], pixelStride)
        var at = index * channelStride + ((top + y) * width + left) * pixelStride
        values.withUnsafeMutableBufferPointer { values in
          table.withUnsafeBufferPointer { table in
            for pixel in pixels {
              values[at] = table[channel == Self.alpha ? 255 : Int(channelOf(pixel, channel))]
              at &+= pixelStride
            }
          }
        }
      }
    }
  }

  private func pad(with color: Pixel) {
    for (index, channel) in channels.enumerated() {
      let value = tables[index][channel == Self.alpha ? 0 : Int(channelOf(color, channel))]
      for at in 0..<width * height { values[index * channelStride + at * pixelStride] = value }
    }
  }

  /// What the tensor stores for each of a channel's 256 levels.
  private static func table(_ index: Int, _ recipe: ImageRecipe, _ spec: TensorSpec) -> [Float] {
    let levels = (0..<256).map { Float($0) }
    if recipe.mean.isEmpty { return levels }
    let mean = recipe.mean[index % recipe.mean.count]
    let std = recipe.std[index % recipe.std.count]
    return levels.map { spec.quantize(($0 - mean) / std) }
  }

  private static func scales(
    _ resize: ImageRecipe.Resize, _ w: Int, _ h: Int, _ width: Int, _ height: Int
  ) -> (AxisScale, AxisScale) {
    func whole(_ from: Int, _ to: Int) -> AxisScale {
      AxisScale(from: from, to: to, p: from, q: to)
    }
    let isWider = w * height > h * width
    switch resize {
    case .stretch:
      return (whole(w, width), whole(h, height))
    case .crop:
      let (p, q) = isWider ? (h, height) : (w, width)
      return (AxisScale(from: w, to: width, p: p, q: q), AxisScale(from: h, to: height, p: p, q: q))
    case .pad where isWider:
      return (whole(w, width), whole(h, scaled(h, width, w)))
    case .pad:
      return (whole(w, scaled(w, height, h)), whole(h, height))
    }
  }
}

/// A side times `p / q`. A half goes to the even number.
private func scaled(_ side: Int, _ p: Int, _ q: Int) -> Int {
  max(1, Int((Double(side * p) / Double(q)).rounded(.toNearestOrEven)))
}
