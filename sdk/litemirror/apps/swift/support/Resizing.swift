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
  /// Calls `use` with the number and the pixels of each new line. See `Frame.linesAreColumns`.
  mutating func resize(_ frame: any Frame, use: (Int, [Pixel]) -> Void)
}

/// One axis runs `along` the frames' lines, and the other `across` them.
nonisolated func resizerFor(
  along: AxisScale, across: AxisScale, linesAreColumns: Bool, _ recipe: ImageRecipe
) -> any Resizer {
  if recipe.antialias || recipe.filter == .nearest {
    return TapWindowResizer(along: along, across: across, linesAreColumns: linesAreColumns, recipe)
  }
  return FourPixelResizer(PixelPairs(along), PixelPairs(across), recipe)
}

nonisolated extension Frame {
  /// Reads the pixels at `places` of any line, in grey if the recipe says so.
  func lineReader(places: [Int], _ recipe: ImageRecipe) -> FrameLineReader {
    let readColors = lineReader(places: places, padColor: recipe.padColor)
    guard recipe.color == .grayscale else { return readColors }
    return { line, pixels in
      readColors(line, &pixels)
      turnPixelsGrey(&pixels)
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

/// The blend rounds only once, so it gives the same bytes for lines of either direction.
nonisolated private struct FourPixelResizer: Resizer {
  private let along: PixelPairs
  private let across: PixelPairs
  private let recipe: ImageRecipe
  private var pixels: [Pixel]
  private var neighbours: Neighbours

  init(_ along: PixelPairs, _ across: PixelPairs, _ recipe: ImageRecipe) {
    self.along = along
    self.across = across
    self.recipe = recipe
    pixels = Array(repeating: 0, count: along.shares.count)
    neighbours = Neighbours(count: pixels.count)
    neighbours.across = along.shares
  }

  mutating func resize(_ frame: any Frame, use: (Int, [Pixel]) -> Void) {
    let readers = along.sides.map { frame.lineReader(places: $0, recipe) }
    for (line, share) in across.shares.enumerated() {
      for corner in 0..<4 {
        readers[corner % 2](across.sides[corner / 2][line], &neighbours.corners[corner])
      }
      neighbours.down.withUnsafeMutableBufferPointer { $0.update(repeating: share) }
      neighbours.blend(into: &pixels)
      use(line, pixels)
    }
  }
}
