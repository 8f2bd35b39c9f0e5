/// Reads MediaPipe's detectors. A row of `output` is a centre, a size and keypoints, in the
/// tensor's pixels and measured from its anchor.
///
/// Candidates that overlap the best by more than `maxOverlap` are averaged with it by score.
struct AnchorsDecoder {
  let output: Int
  let scoresOutput: Int
  let strides: [Int]
  let anchorsPerLayer: Int
  var keypoints = 0
  let minScore: Double
  let maxOverlap: Double
  let maxResults: Int
  var labels: [String] = []

  /// `points` has x and y of two corners, and then of each keypoint.
  private struct Proposal {
    let score: Double
    let points: [Double]

    var corners: Corners {
      Corners(left: points[0], top: points[1], right: points[2], bottom: points[3])
    }
  }

  func decode(_ item: DecoderItem) -> [Detection] {
    var remaining = proposals(item).sorted { $0.score > $1.score }
    var detections: [Detection] = []
    while !remaining.isEmpty && detections.count < maxResults {
      let best = remaining.removeFirst()
      let isNear = { (other: Proposal) in best.corners.overlap(other.corners) > maxOverlap }
      detections.append(detection(average([best] + remaining.filter(isNear)), item.placement))
      remaining.removeAll(where: isNear)
    }
    return detections
  }

  private func proposals(_ item: DecoderItem) -> [Proposal] {
    let table = item.values(output)
    let rowSize = item.shape(output)[1]
    return item.values(scoresOutput).enumerated().compactMap { row, logit in
      let score = sigmoidOf(Double(logit))
      guard score > minScore else { return nil }
      let values = (0..<rowSize).map { Double(table[row * rowSize + $0]) }
      guard values.allSatisfy(\.isFinite) else { return nil }
      let box = Corners.around(
        centerX: values[0], centerY: values[1], width: values[2], height: values[3])
      let offsets = [box.left, box.top, box.right, box.bottom] + values[4..<4 + 2 * keypoints]
      let anchor = anchor(row, item.placement)
      return Proposal(score: score, points: offsets.enumerated().map { $1 + anchor[$0 % 2] })
    }
  }

  /// The x and y of a row's anchor. Layers of one stride share a grid.
  private func anchor(_ row: Int, _ placement: Placement) -> [Double] {
    var (rest, layer) = (row, 0)
    while true {
      let stride = strides[layer]
      let layers = strides[layer...].prefix { $0 == stride }.count
      let columns = (placement.width + stride - 1) / stride
      let rows = (placement.height + stride - 1) / stride
      let cell = rest / (layers * anchorsPerLayer)
      if cell < columns * rows {
        let x = (Double(cell % columns) + 0.5) * Double(placement.width) / Double(columns)
        let y = (Double(cell / columns) + 0.5) * Double(placement.height) / Double(rows)
        return [x, y]
      }
      rest -= columns * rows * layers * anchorsPerLayer
      layer += layers
    }
  }

  /// The average keeps the best score.
  private func average(_ group: [Proposal]) -> Proposal {
    let total = group.reduce(0) { $0 + $1.score }
    let points = group[0].points.indices.map { at in
      group.reduce(0) { $0 + $1.score * $1.points[at] } / total
    }
    return Proposal(score: group[0].score, points: points)
  }

  private func detection(_ found: Proposal, _ placement: Placement) -> Detection {
    let points = stride(from: 4, to: found.points.count, by: 2).map {
      placement.keypoint(x: found.points[$0], y: found.points[$0 + 1])
    }
    return Detection(
      index: 0, label: labelOf(0, labels), score: found.score, box: placement.box(found.corners),
      keypoints: points.isEmpty ? nil : points)
  }
}
