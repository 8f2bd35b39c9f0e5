/// Reads the four outputs of the standard post-process. `output` has the boxes, and `boxOrder`
/// gives the places of left, top, right and bottom in each.
nonisolated struct BoxesDecoder {
  let output: Int
  let classesOutput: Int
  let scoresOutput: Int
  let countOutput: Int
  let boxOrder: [Int]
  let units: Units
  var minScore: Double
  var maxResults: Int?
  var classes: [Int]?
  var calibration: Calibration?
  var labels: [String] = []

  func decode(_ item: DecoderItem) -> [Detection] {
    let boxes = item.values(output)
    let indices = item.values(classesOutput)
    let scores = item.values(scoresOutput)
    let claimed = wholePart(item.values(countOutput).max() ?? 0)
    let candidates = (0..<min(max(claimed, 0), boxes.count / 4)).map { row in
      let sides = boxOrder.map { boxes[4 * row + $0] }
      let corners = Corners(
        left: units.x(sides[0], item.placement), top: units.y(sides[1], item.placement),
        right: units.x(sides[2], item.placement), bottom: units.y(sides[3], item.placement))
      let index = wholePart(indices[row])
      let score = calibration?.apply(index, Double(scores[row])) ?? Double(scores[row])
      return Candidate(row: row, index: index, score: score, corners: corners)
    }
    let found = candidates.filter { $0.score > minScore && $0.corners.isFinite }
      .filter { isKept($0.index, classes) }.bestFirst()
    return found.prefix(maxResults ?? found.count).map {
      Detection(
        index: $0.index, label: labelOf($0.index, labels), score: $0.score,
        box: item.placement.box($0.corners))
    }
  }
}
