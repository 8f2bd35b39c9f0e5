import Foundation

/// Reads candidates that have a box, then scores, then keypoints, masks' weights or an angle.
nonisolated struct YoloDecoder {
  enum Variant {
    /// Centre and size, and then the class scores.
    case v8
    /// The same, with an objectness after the box that multiplies the scores.
    case v5
    /// Corners, score and class, with no suppression left to do.
    case endToEnd
    /// The same, with centre and size in place of the corners.
    case detr
    /// As v5, with NMS across classes. With `strides`, a box is relative to its cell.
    case yolox
    /// As v8 or, with `endToEnd`, as detr. The box's angle comes last.
    case obb
  }

  let output: Int
  let variant: Variant
  var endToEnd = false
  var strides: [Int] = []
  let candidatesLast: Bool
  let units: Units
  var minScore: Double
  var maxOverlap = 1.0
  var maxResults: Int
  var classes: [Int]?
  var keypoints = 0
  var keypointSize = 3
  var keypointUnits = Units.shares
  var prototypesOutput: Int?
  var prototypesFirst = false
  var labels: [String] = []

  private var isSorted: Bool { endToEnd || variant == .endToEnd || variant == .detr }
  private var hasObjectness: Bool { variant == .v5 || variant == .yolox }

  func decode(_ item: DecoderItem) -> [Detection] {
    let table = Table(item.values(output), item.shape(output), isTransposed: candidatesLast)
    if variant == .obb { return oriented(table, item.placement) }
    let prototypes = prototypesOutput.map { Prototypes(item, $0, channelsFirst: prototypesFirst) }
    let weightsStart = table.columns - (prototypes?.channels ?? 0)
    let keypointsStart = weightsStart - keypoints * keypointSize
    let placement = item.placement

    let ranked = candidates(table, scoresEnd: keypointsStart, placement)
    let kept =
      isSorted
      ? Array(ranked.prefix(maxResults))
      : ranked.suppressed(
        maxOverlap: maxOverlap, maxResults: maxResults, acrossClasses: variant == .yolox)
    return kept.map { found in
      var detection = found.detection(labels, placement)
      let box = detection.box
      if keypoints > 0 {
        detection.keypoints = (0..<keypoints).map {
          keypoint(table, found.row, start: keypointsStart + $0 * keypointSize, placement)
        }
      }
      if let prototypes {
        let weights = (weightsStart..<table.columns).map { table[found.row, $0] }
        detection.makeMask = madeOnce { prototypes.mask(weights, box, placement) }
      }
      return detection
    }
  }

  private func oriented(_ table: Table, _ placement: Placement) -> [Detection] {
    let last = table.columns - 1
    let ranked = candidates(table, scoresEnd: last, placement)
      .filter { table[$0.row, last].isFinite }
      .map { OrientedCandidate($0, angle: Double(table[$0.row, last])) }
    let kept = isSorted ? ranked : ranked.suppressed(maxOverlap: maxOverlap, maxResults: maxResults)
    return kept.prefix(maxResults).map { $0.detection(labels, placement) }
  }

  /// The rows that score over the threshold, best first.
  private func candidates(_ table: Table, scoresEnd: Int, _ placement: Placement) -> [Candidate] {
    let found = (0..<table.rows).compactMap { row -> Candidate? in
      var score = isSorted || hasObjectness ? Double(table[row, 4]) : 1
      guard score > minScore || !(isSorted || hasObjectness) else { return nil }
      let index: Int
      if isSorted {
        index = wholePart(table[row, 5].rounded(.toNearestOrEven))
      } else {
        let scoresStart = hasObjectness ? 5 : 4
        index = table.argmax(row, scoresStart..<scoresEnd)
        score *= Double(table[row, scoresStart + index])
      }
      guard score > minScore && isKept(index, classes) else { return nil }
      return Candidate(row: row, index: index, score: score, corners: box(table, row, placement))
    }
    return found.filter(\.corners.isFinite).bestFirst()
  }

  private func box(_ table: Table, _ row: Int, _ placement: Placement) -> Corners {
    if !strides.isEmpty {
      let cell = placement.anchorCell(row, strides: strides, perLayer: 1)
      let stride = Double(cell.stride)
      return Corners.around(
        centerX: (Double(table[row, 0]) + Double(cell.column)) * stride,
        centerY: (Double(table[row, 1]) + Double(cell.row)) * stride,
        width: exp(Double(table[row, 2])) * stride,
        height: exp(Double(table[row, 3])) * stride)
    }
    return (variant == .endToEnd ? Corners.init : Corners.around)(
      units.x(table[row, 0], placement), units.y(table[row, 1], placement),
      units.x(table[row, 2], placement), units.y(table[row, 3], placement))
  }

  private func keypoint(_ table: Table, _ row: Int, start: Int, _ placement: Placement) -> Keypoint
  {
    placement.keypoint(
      x: keypointUnits.x(table[row, start], placement),
      y: keypointUnits.y(table[row, start + 1], placement),
      score: keypointSize == 3 ? Double(table[row, start + 2]) : nil)
  }
}

nonisolated extension YoloDecoder {
  /// The output with a row for each candidate, whichever way round it is stored.
  private struct Table {
    let rows, columns: Int
    private let values: [Float]
    private let rowStride, columnStride: Int

    init(_ values: [Float], _ shape: [Int], isTransposed: Bool) {
      self.values = values
      (rows, columns) = isTransposed ? (shape[1], shape[0]) : (shape[0], shape[1])
      (rowStride, columnStride) = isTransposed ? (1, rows) : (columns, 1)
    }

    subscript(row: Int, column: Int) -> Float { values[row * rowStride + column * columnStride] }

    func argmax(_ row: Int, _ span: Range<Int>) -> Int {
      let start = row * rowStride + span.lowerBound * columnStride
      return values.argmax(start: start, count: span.count, stride: columnStride)
    }
  }
}

/// Coarse grids whose weighted sum is a mask.
nonisolated private struct Prototypes {
  private let grid: OutputGrid

  var channels: Int { grid.channels }

  init(_ item: DecoderItem, _ output: Int, channelsFirst: Bool) {
    grid = OutputGrid(item.values(output), shape: item.shape(output), channelsFirst: channelsFirst)
  }

  /// The pixels with their centres in `box` where the sum, scaled up bilinearly, is over 0.
  func mask(_ weights: [Float], _ box: Box, _ placement: Placement) -> [Bool] {
    let values = (0..<grid.rows * grid.columns).map { weightedSum($0, weights) }
    let sums = OutputGrid(values, shape: [grid.rows, grid.columns, 1])
    let toGrid = placement.toGrid(columns: grid.columns, rows: grid.rows)
    var mask = Array(repeating: false, count: placement.photoWidth * placement.photoHeight)
    for y in centresWithin(box.y, box.height) {
      for x in centresWithin(box.x, box.width) {
        let (across, down) = (Double(x) + 0.5, Double(y) + 0.5)
        let sum = sums.sample(toGrid.x(across, down), toGrid.y(across, down))
        mask[y * placement.photoWidth + x] = sum > 0
      }
    }
    return mask
  }

  private func weightedSum(_ cell: Int, _ weights: [Float]) -> Float {
    weights.indices.reduce(0) { $0 + weights[$1] * grid[cell, $1] }
  }

  private func centresWithin(_ start: Double, _ size: Double) -> Range<Int> {
    Int((start - 0.5).rounded(.up))..<Int((start + size - 0.5).rounded(.up))
  }
}
