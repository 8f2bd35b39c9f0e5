// A debug build inlines nothing from other files, so all that a loop calls is in this one. No sum
// reaches 2^31, so the operators that do not check for overflow are safe.

/// Pillow's filters: it resizes the width, rounds to bytes, and then resizes the height. So rows
/// are resized before they are mixed with each other, and columns after.
nonisolated struct TapWindowResizer: Resizer {
  private let along: Taps
  private let across: Taps
  private let linesAreColumns: Bool
  private let recipe: ImageRecipe
  private var oldLine: [Pixel]
  private var newLine: [Pixel]
  private var recent: RecentLines

  init(along: AxisScale, across: AxisScale, linesAreColumns: Bool, _ recipe: ImageRecipe) {
    self.along = Taps(tapWindows(along, recipe))
    self.across = Taps(tapWindows(across, recipe))
    self.linesAreColumns = linesAreColumns
    self.recipe = recipe
    oldLine = Array(repeating: 0, count: self.along.sources.count)
    newLine = Array(repeating: 0, count: along.to)
    recent = RecentLines(
      count: self.across.windows.map(\.weights.count).max() ?? 1,
      length: linesAreColumns ? oldLine.count : newLine.count)
  }

  mutating func resize(_ frame: any Frame, use: (Int, [Pixel]) -> Void) {
    let read = frame.lineReader(places: along.sources, recipe)
    var unread = 0
    for (line, window) in across.windows.enumerated() {
      while unread < window.first + window.weights.count {
        keep(unread, read)
        unread += 1
      }
      if linesAreColumns {
        recent.mix(window, into: &oldLine)
        along.resize(oldLine, into: &newLine)
      } else {
        recent.mix(window, into: &newLine)
      }
      use(line, newLine)
    }
  }

  private mutating func keep(_ index: Int, _ read: FrameLineReader) {
    let slot = recent.slot(index)
    if linesAreColumns {
      read(across.sources[index], &recent.lines[slot])
    } else {
      read(across.sources[index], &oldLine)
      along.resize(oldLine, into: &recent.lines[slot])
    }
  }
}

nonisolated private let weightBits: Int32 = 22
nonisolated private let halfLevel: Int32 = 1 << (weightBits - 1)

/// The level that a weighted sum stands for. Masks clamp it, as `min` and `max` would branch.
nonisolated private func level(_ sum: Int32) -> Int32 {
  let unclamped = (sum &+ halfLevel) >> weightBits
  let isNegative = unclamped >> 31
  let isTooHigh = (255 &- unclamped) >> 31
  return (unclamped | isTooHigh) & ~isNegative & 0xFF
}

nonisolated private func roundedPixel(_ red: Int32, _ green: Int32, _ blue: Int32) -> Pixel {
  level(red) << 16 | level(green) << 8 | level(blue)
}

/// The last lines that were read.
nonisolated private struct RecentLines {
  var lines: [[Pixel]]
  /// The sums of all the reds, then those of the greens, and then those of the blues.
  private var sums: [Int32]

  init(count: Int, length: Int) {
    lines = Array(repeating: Array(repeating: 0, count: length), count: count)
    sums = Array(repeating: 0, count: 3 * length)
  }

  func slot(_ index: Int) -> Int { index % lines.count }

  /// The average of the lines in a window.
  mutating func mix(_ window: TapWindow, into pixels: inout [Pixel]) {
    sums.withUnsafeMutableBufferPointer { $0.update(repeating: 0) }
    for (tap, weight) in window.weights.enumerated() {
      add(lines[slot(window.first + tap)], times: weight)
    }
    let (greens, blues) = (pixels.count, 2 * pixels.count)
    sums.withUnsafeBufferPointer { sums in
      pixels.withUnsafeMutableBufferPointer { pixels in
        for at in 0..<pixels.count {
          pixels[at] = roundedPixel(sums[at], sums[greens &+ at], sums[blues &+ at])
        }
      }
    }
  }

  private mutating func add(_ line: [Pixel], times weight: Int32) {
    let (greens, blues) = (line.count, 2 * line.count)
    sums.withUnsafeMutableBufferPointer { sums in
      for at in line.indices {
        let pixel = line[at]
        sums[at] &+= weight &* (pixel >> 16)
        sums[greens &+ at] &+= weight &* (pixel >> 8 & 0xFF)
        sums[blues &+ at] &+= weight &* (pixel & 0xFF)
      }
    }
  }
}

/// The weights that one new pixel gives to the old pixels from `first` on.
nonisolated private struct TapWindow {
  var first: Int
  let weights: [Int32]
}

nonisolated private func tapWindows(_ axis: AxisScale, _ recipe: ImageRecipe) -> [TapWindow] {
  if recipe.filter == .nearest { return nearestWindows(axis) }
  return smoothWindows(axis, isCubic: recipe.filter == .bicubic)
}

nonisolated private func nearestWindows(_ axis: AxisScale) -> [TapWindow] {
  sequence(first: axis.roundedStart + axis.roundedStep * 0.5) { $0 + axis.roundedStep }
    .prefix(axis.to)
    .map { TapWindow(first: min(Int($0), axis.from - 1), weights: [1 << weightBits]) }
}

/// Pillow's bilinear or bicubic filter, which widens to cover all the pixels that it shrinks.
nonisolated private func smoothWindows(_ axis: AxisScale, isCubic: Bool) -> [TapWindow] {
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

  func resize(_ line: [Pixel], into pixels: inout [Pixel]) {
    line.withUnsafeBufferPointer { line in
      for (at, window) in windows.enumerated() {
        var (red, green, blue): (Int32, Int32, Int32) = (0, 0, 0)
        for (tap, weight) in window.weights.enumerated() {
          let pixel = line[window.first &+ tap]
          red &+= weight &* (pixel >> 16)
          green &+= weight &* (pixel >> 8 & 0xFF)
          blue &+= weight &* (pixel & 0xFF)
        }
        pixels[at] = roundedPixel(red, green, blue)
      }
    }
  }
}
