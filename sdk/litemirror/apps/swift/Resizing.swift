/// An axis of `from` pixels becomes one of `to`, each of which spans `p / q` old pixels.
struct AxisScale: Equatable {
  let from, to, p, q: Int

  /// Where the new axis begins on the old one. Their centres coincide.
  var start: Double { Double(from * q - to * p) / Double(2 * q) }
  var end: Double { Double(from * q + to * p) / Double(2 * q) }

  /// Pillow works with the ends rounded to floats.
  var roundedStart: Double { Double(Float(start)) }
  var roundedStep: Double { Double(Float(end) - Float(start)) / Double(to) }
}

private let bits = 22
private let half = 1 << (bits - 1)

/// The weights that one new pixel gives to the old pixels from `first` on.
private struct Window {
  let first: Int
  let weights: [Int]

  /// The two nearest pixels, weighted in 2048ths.
  static func pair(_ axis: AxisScale, _ index: Int) -> Window {
    let (unit, last) = (2 * axis.q, axis.from - 1)
    let unclamped = last * axis.q + (2 * index + 1 - axis.to) * axis.p
    let position = min(max(unclamped, 0), last * unit)
    let share = (position % unit * 2048 + axis.q) / unit
    return Window(first: position / unit, weights: share == 0 ? [2048] : [2048 - share, share])
  }

  /// Pillow's bilinear filter, which widens to cover all the pixels that it shrinks.
  static func triangle(_ axis: AxisScale, _ index: Int) -> Window {
    let support = max(axis.roundedStep, 1)
    let centre = axis.roundedStart + (Double(index) + 0.5) * axis.roundedStep
    let span = max(0, nearest(centre - support))..<min(axis.from, nearest(centre + support))
    let distances = span.map { (Double($0) - centre + 0.5) * (1 / support) }
    let heights = distances.map { max(0, 1 - abs($0)) }
    let total = heights.reduce(0, +)
    return Window(first: span.lowerBound, weights: heights.map { nearest($0 / total * 0x1p22) })
  }

  static func all(_ axis: AxisScale, _ recipe: ImageRecipe) -> [Window] {
    if recipe.filter == .bilinear {
      return (0..<axis.to).map { recipe.antialias ? triangle(axis, $0) : pair(axis, $0) }
    }
    let step = axis.roundedStep
    return sequence(first: axis.roundedStart + step * 0.5) { $0 + step }
      .prefix(axis.to)
      .map { Window(first: min(Int($0), axis.from - 1), weights: [1 << bits]) }
  }
}

/// The windows of an axis, as runs among the `sources`: the old pixels that any of them reads.
private struct Taps {
  private(set) var sources: [Int] = []
  private(set) var weights: [Int] = []
  /// For each new pixel: where its run starts in `sources`, and its place in `weights`.
  private(set) var runs: [(start: Int, weights: Range<Int>)] = []

  init(_ windows: [Window]) {
    for window in windows {
      let end = window.first + window.weights.count
      let unseen = max(window.first, (sources.last ?? -1) + 1)
      sources += stride(from: unseen, to: end, by: 1)
      let start = sources.lastIndex(of: window.first) ?? 0
      runs.append((start, weights.count..<weights.count + window.weights.count))
      weights += window.weights
    }
  }
}

/// Resizes frames of one size, the width first, with the same integer arithmetic as litemirror.
/// No sum exceeds 2^31, so the operators that do not check for overflow are safe.
struct Resizer {
  let horizontal: AxisScale
  let vertical: AxisScale
  private let recipe: ImageRecipe
  private let columns: Taps
  private let rows: Taps
  private var ys: [Int]
  private var pixels: [Int]
  private var narrowed: [[Int32]]
  private var levels: [Int32]

  init(_ horizontal: AxisScale, _ vertical: AxisScale, _ recipe: ImageRecipe) {
    self.horizontal = horizontal
    self.vertical = vertical
    self.recipe = recipe
    columns = Taps(Window.all(horizontal, recipe))
    rows = Taps(Window.all(vertical, recipe))
    ys = Array(repeating: 0, count: columns.sources.count)
    pixels = ys
    levels = Array(repeating: 0, count: 3 * horizontal.to)
    narrowed = Array(repeating: levels, count: rows.sources.count)
  }

  /// Calls `use` with the number of each new row, and the red, green and blue of its pixels.
  mutating func resize(_ frame: any Frame, use: (Int, [Int32]) -> Void) {
    // With four pixels, the weights of each axis have half of the bits, and nothing is rounded
    // between the two.
    let shift = recipe.filter == .bilinear && !recipe.antialias ? 0 : bits
    for (at, y) in rows.sources.enumerated() {
      ys.withUnsafeMutableBufferPointer { $0.update(repeating: y) }
      frame.read(xs: columns.sources, ys: ys, padColor: recipe.padColor, into: &pixels)
      if recipe.color == .grayscale {
        for x in pixels.indices { pixels[x] = grey(pixels[x]) }
      }
      Self.narrow(pixels, by: columns, shift: shift, into: &narrowed[at])
    }
    for (y, run) in rows.runs.enumerated() {
      levels.withUnsafeMutableBufferPointer { levels in
        levels.update(repeating: Int32(half))
        for (tap, weight) in rows.weights[run.weights].enumerated() {
          narrowed[run.start + tap].withUnsafeBufferPointer { row in
            for at in levels.indices { levels[at] &+= Int32(weight) &* row[at] }
          }
        }
        for at in levels.indices { levels[at] = min(levels[at] >> bits, 255) }
      }
      use(y, levels)
    }
  }

  private static func narrow(_ pixels: [Int], by columns: Taps, shift: Int, into row: inout [Int32]) {
    let rounding = (1 << shift) / 2
    row.withUnsafeMutableBufferPointer { row in
      for (x, run) in columns.runs.enumerated() {
        var (red, green, blue) = (rounding, rounding, rounding)
        for tap in run.weights {
          let pixel = pixels[run.start &+ tap &- run.weights.lowerBound]
          red &+= columns.weights[tap] &* channelOf(pixel, 0)
          green &+= columns.weights[tap] &* channelOf(pixel, 1)
          blue &+= columns.weights[tap] &* channelOf(pixel, 2)
        }
        row[3 &* x] = Int32(truncatingIfNeeded: red &>> shift)
        row[3 &* x &+ 1] = Int32(truncatingIfNeeded: green &>> shift)
        row[3 &* x &+ 2] = Int32(truncatingIfNeeded: blue &>> shift)
      }
    }
  }
}

func nearest(_ value: Double) -> Int { Int((value + 0.5).rounded(.down)) }

/// The pixel with its luma in all three channels.
func grey(_ pixel: Int) -> Int {
  let sum = 19595 * channelOf(pixel, 0) + 38470 * channelOf(pixel, 1) + 7471 * channelOf(pixel, 2)
  return ((sum + 32768) >> 16) * 0x010101
}
