/// An axis of `from` pixels becomes one of `to`, each of which spans `p / q` old pixels.
nonisolated struct AxisScale {
  let from, to, p, q: Int

  var step: Double { Double(p) / Double(q) }

  /// Where the new axis begins on the old one. Their centres coincide.
  var start: Double { Double(from * q - to * p) / Double(2 * q) }
  var end: Double { Double(from * q + to * p) / Double(2 * q) }

  /// Pillow works with the ends rounded to floats.
  var roundedStart: Double { Double(Float(start)) }
  var roundedStep: Double { Double(Float(end) - Float(start)) / Double(to) }
}

/// Resizes frames of one size, with the same integer arithmetic as litemirror.
nonisolated protocol Resizer {
  /// Calls `use` with the number and the pixels of each new row.
  mutating func resize(_ frame: any Frame, use: (Int, [Pixel]) -> Void)
}

nonisolated func resizerFor(_ horizontal: AxisScale, _ vertical: AxisScale, _ recipe: ImageRecipe)
  -> any Resizer
{
  if recipe.filter == .nearest {
    return WindowResizer(nearestWindows(horizontal), nearestWindows(vertical), recipe)
  }
  if recipe.antialias {
    return WindowResizer(tapWindows(horizontal, recipe), tapWindows(vertical, recipe), recipe)
  }
  return FourPixelResizer(PixelPairs(horizontal), PixelPairs(vertical), recipe)
}

/// Reads the same number of pixels from any row, in grey if the recipe says so.
nonisolated private struct RowReader {
  private let recipe: ImageRecipe
  private var ys: [Int]

  init(count: Int, _ recipe: ImageRecipe) {
    self.recipe = recipe
    ys = Array(repeating: 0, count: count)
  }

  mutating func read(_ frame: any Frame, xs: [Int], y: Int, into pixels: inout [Pixel]) {
    ys.withUnsafeMutableBufferPointer { $0.update(repeating: y) }
    frame.read(xs: xs, ys: ys, padColor: recipe.padColor, into: &pixels)
    if recipe.color == .grayscale {
      for at in pixels.indices { pixels[at] = grey(pixels[at]) }
    }
  }
}

/// The two old pixels around each new one, and the second one's share in 2048ths.
nonisolated private struct PixelPairs {
  let sides: [[Int]]
  let shares: [Int32]

  init(_ axis: AxisScale) {
    let (unit, last) = (2 * axis.q, axis.from - 1)
    let positions = (0..<axis.to).map { index in
      let unclamped = last * axis.q + (2 * index + 1 - axis.to) * axis.p
      return min(max(unclamped, 0), last * unit)
    }
    sides = [0, 1].map { side in positions.map { min($0 / unit + side, last) } }
    shares = positions.map { Int32(($0 % unit * 2048 + axis.q) / unit) }
  }
}

nonisolated private struct FourPixelResizer: Resizer {
  private let columns: PixelPairs
  private let rows: PixelPairs
  private var pixels: [Pixel]
  private var reader: RowReader
  private var neighbours: Neighbours

  init(_ columns: PixelPairs, _ rows: PixelPairs, _ recipe: ImageRecipe) {
    self.columns = columns
    self.rows = rows
    pixels = Array(repeating: 0, count: columns.shares.count)
    reader = RowReader(count: pixels.count, recipe)
    neighbours = Neighbours(count: pixels.count)
    neighbours.across = columns.shares
  }

  mutating func resize(_ frame: any Frame, use: (Int, [Pixel]) -> Void) {
    for (y, share) in rows.shares.enumerated() {
      for corner in 0..<4 {
        let (xs, row) = (columns.sides[corner % 2], rows.sides[corner / 2][y])
        reader.read(frame, xs: xs, y: row, into: &neighbours.corners[corner])
      }
      neighbours.down.withUnsafeMutableBufferPointer { $0.update(repeating: share) }
      neighbours.blend(into: &pixels)
      use(y, pixels)
    }
  }
}

nonisolated private let weightBits = 22

/// The weights that one new pixel gives to the old pixels from `first` on.
nonisolated private struct TapWindow {
  var first: Int
  let weights: [Int32]

  @inline(__always)
  func average(_ pixelAt: (Int) -> Pixel) -> Pixel {
    let half = Int32(1) << (weightBits - 1)
    var (red, green, blue) = (half, half, half)
    for tap in weights.indices {
      let pixel = pixelAt(first &+ tap)
      red &+= weights[tap] &* channelOf(pixel, 0)
      green &+= weights[tap] &* channelOf(pixel, 1)
      blue &+= weights[tap] &* channelOf(pixel, 2)
    }
    return rgb(level(red), level(green), level(blue))
  }

  private func level(_ sum: Int32) -> Int32 { min(max(sum >> weightBits, 0), 255) }
}

nonisolated private func nearestWindows(_ axis: AxisScale) -> [TapWindow] {
  sequence(first: axis.roundedStart + axis.roundedStep * 0.5) { $0 + axis.roundedStep }
    .prefix(axis.to)
    .map { TapWindow(first: min(Int($0), axis.from - 1), weights: [1 << weightBits]) }
}

/// Pillow's bilinear or bicubic filter, which widens to cover all the pixels that it shrinks.
nonisolated private func tapWindows(_ axis: AxisScale, _ recipe: ImageRecipe) -> [TapWindow] {
  let isCubic = recipe.filter == .bicubic
  let widening = max(axis.roundedStep, 1)
  let support = isCubic ? 2 * widening : widening
  return (0..<axis.to).map { index in
    let centre = axis.roundedStart + (Double(index) + 0.5) * axis.roundedStep
    let span = max(0, nearest(centre - support))..<min(axis.from, nearest(centre + support))
    let distances = span.map { abs((Double($0) - centre + 0.5) * (1 / widening)) }
    let heights = distances.map { isCubic ? cubic($0) : max(0, 1 - $0) }
    let total = heights.reduce(0, +)
    let weights = heights.map { Int32(($0 / total * Double(1 << weightBits)).rounded()) }
    return TapWindow(first: span.lowerBound, weights: weights)
  }
}

/// The Catmull-Rom spline, in Pillow's order of operations.
nonisolated private func cubic(_ x: Double) -> Double {
  if x >= 2 { return 0 }
  if x < 1 { return (1.5 * x - 2.5) * x * x + 1 }
  let polynomial = ((x - 5) * x + 8) * x - 4
  return polynomial * -0.5
}

/// The old pixels that any window reads, and the windows with their places among those.
nonisolated private struct Taps {
  private(set) var sources: [Int] = []
  private(set) var windows: [TapWindow] = []

  init(_ given: [TapWindow]) {
    for var window in given {
      let unseen = max(window.first, (sources.last ?? -1) + 1)
      sources += stride(from: unseen, to: window.first + window.weights.count, by: 1)
      window.first = sources.lastIndex(of: window.first) ?? 0
      windows.append(window)
    }
  }
}

/// Resizes the width, rounds to bytes, and then resizes the height.
nonisolated private struct WindowResizer: Resizer {
  private let columns: Taps
  private let rows: Taps
  private var oldRow: [Pixel]
  private var reader: RowReader
  private var narrowed: [Pixel]
  private var pixels: [Pixel]

  init(_ across: [TapWindow], _ down: [TapWindow], _ recipe: ImageRecipe) {
    columns = Taps(across)
    rows = Taps(down)
    oldRow = Array(repeating: 0, count: columns.sources.count)
    reader = RowReader(count: oldRow.count, recipe)
    narrowed = Array(repeating: 0, count: rows.sources.count * across.count)
    pixels = Array(repeating: 0, count: across.count)
  }

  mutating func resize(_ frame: any Frame, use: (Int, [Pixel]) -> Void) {
    let width = pixels.count
    for (at, y) in rows.sources.enumerated() {
      reader.read(frame, xs: columns.sources, y: y, into: &oldRow)
      for x in 0..<width { narrowed[at * width + x] = columns.windows[x].average { oldRow[$0] } }
    }
    for (y, window) in rows.windows.enumerated() {
      for x in 0..<width { pixels[x] = window.average { narrowed[$0 * width + x] } }
      use(y, pixels)
    }
  }
}
