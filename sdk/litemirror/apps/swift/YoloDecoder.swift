/// Reads candidates that have a box, then scores, then keypoints or weights for the masks.
struct YoloDecoder {
  enum Variant {
    /// Centre and size, and then the class scores.
    case v8
    /// The same, with an objectness after the box that multiplies the scores.
    case v5
    /// Corners, score and class, with no suppression left to do.
    case endToEnd
    /// The same, with centre and size in place of the corners.
    case detr
  }

  let output: Int
  let variant: Variant
  let candidatesLast: Bool
  let units: Units
  let minScore: Double
  var maxOverlap = 1.0
  let maxResults: Int
  var keypoints = 0
  var keypointSize = 3
  var keypointUnits = Units.shares
  var prototypesOutput: Int?
  var prototypesFirst = false
  var labels: [String] = []

  func decode(_ item: DecoderItem) -> [Detection] {
    let table = Table(item.values(output), item.shape(output), isTransposed: candidatesLast)
    let prototypes = prototypesOutput.map { Prototypes(item, $0, channelsFirst: prototypesFirst) }
    let weightsStart = table.columns - (prototypes?.channels ?? 0)
    let keypointsStart = weightsStart - keypoints * keypointSize
    let placement = item.placement

    let ranked = (0..<table.rows)
      .compactMap { candidate(table, $0, scoresEnd: keypointsStart, placement) }
      .bestFirst()
    let kept =
      variant == .endToEnd || variant == .detr
      ? Array(ranked.prefix(maxResults))
      : ranked.suppressed(maxOverlap: maxOverlap, maxResults: maxResults)
    return kept.map { found in
      let box = placement.box(found.corners)
      var detection = Detection(
        index: found.index, label: labelOf(found.index, labels), score: found.score, box: box)
      if keypoints > 0 {
        detection.keypoints = (0..<keypoints).map {
          keypoint(table, found.row, start: keypointsStart + $0 * keypointSize, placement)
        }
      }
      if let prototypes {
        let weights = (weightsStart..<table.columns).map { table[found.row, $0] }
        detection.makeMask = { prototypes.mask(weights, box, placement) }
      }
      return detection
    }
  }

  /// The row as a candidate, if it scores over the least.
  private func candidate(_ table: Table, _ row: Int, scoresEnd: Int, _ placement: Placement)
    -> Candidate?
  {
    guard variant == .v8 || Double(table[row, 4]) > minScore else { return nil }
    let index: Int
    let score: Double
    switch variant {
    case .v8:
      index = table.argmax(row, 4..<scoresEnd)
      score = Double(table[row, 4 + index])
    case .v5:
      index = table.argmax(row, 5..<scoresEnd)
      score = Double(table[row, 4]) * Double(table[row, 5 + index])
    case .endToEnd, .detr:
      index = wholePart(table[row, 5].rounded(.toNearestOrEven))
      score = Double(table[row, 4])
    }
    guard score > minScore else { return nil }
    let corners = (variant == .endToEnd ? Corners.init : Corners.around)(
      units.x(table[row, 0], placement), units.y(table[row, 1], placement),
      units.x(table[row, 2], placement), units.y(table[row, 3], placement))
    guard corners.isFinite else { return nil }
    return Candidate(row: row, index: index, score: score, corners: corners)
  }

  private func keypoint(_ table: Table, _ row: Int, start: Int, _ placement: Placement) -> Keypoint
  {
    placement.keypoint(
      x: keypointUnits.x(table[row, start], placement),
      y: keypointUnits.y(table[row, start + 1], placement),
      score: keypointSize == 3 ? Double(table[row, start + 2]) : nil)
  }
}

extension YoloDecoder {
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
private struct Prototypes {
  let channels: Int
  private let values: [Float]
  private let rows, columns, cellStride, channelStride: Int

  init(_ item: DecoderItem, _ output: Int, channelsFirst: Bool) {
    let shape = item.shape(output)
    values = item.values(output)
    (rows, columns, channels) =
      channelsFirst ? (shape[1], shape[2], shape[0]) : (shape[0], shape[1], shape[2])
    (cellStride, channelStride) = channelsFirst ? (1, rows * columns) : (channels, 1)
  }

  /// The pixels with their centres in `box` where the sum, scaled up bilinearly, is over 0.
  func mask(_ weights: [Float], _ box: Box, _ placement: Placement) -> [Bool] {
    let sums = (0..<rows * columns).map { weightedSum($0, weights) }
    let toGrid = placement.toGrid(columns: columns, rows: rows)
    var mask = Array(repeating: false, count: placement.photoWidth * placement.photoHeight)
    for y in centresWithin(box.y, box.height) {
      for x in centresWithin(box.x, box.width) {
        let (across, down) = (Double(x) + 0.5, Double(y) + 0.5)
        let sum = sample(sums, toGrid.x(across, down), toGrid.y(across, down))
        mask[y * placement.photoWidth + x] = sum > 0
      }
    }
    return mask
  }

  private func weightedSum(_ cell: Int, _ weights: [Float]) -> Float {
    weights.indices.reduce(0) { $0 + weights[$1] * values[cell * cellStride + $1 * channelStride] }
  }

  private func centresWithin(_ start: Double, _ size: Double) -> Range<Int> {
    Int((start - 0.5).rounded(.up))..<Int((start + size - 0.5).rounded(.up))
  }

  private func sample(_ grid: [Float], _ x: Double, _ y: Double) -> Double {
    guard x >= 0, y >= 0, x < Double(columns), y < Double(rows) else { return 0 }
    let (left, top) = ((x - 0.5).rounded(.down), (y - 0.5).rounded(.down))
    func cell(_ column: Double, _ row: Double) -> Double {
      let rowStart = min(max(Int(row), 0), rows - 1) * columns
      return Double(grid[rowStart + min(max(Int(column), 0), columns - 1)])
    }
    func across(_ row: Double) -> Double {
      cell(left, row) + (cell(left + 1, row) - cell(left, row)) * (x - 0.5 - left)
    }
    return across(top) + (across(top + 1) - across(top)) * (y - 0.5 - top)
  }
}
