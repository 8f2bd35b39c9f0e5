/// Reads MediaPipe's face, hand or pose landmarks, and keeps the first `keypoints`.
///
/// `heatmapsOutput` has logits for each point, which draw it to their weighted mean nearby.
/// `handednessOutput` is the probability of a right hand.
nonisolated struct LandmarksDecoder {
  private static let reach = 3
  private static let leastPeak = 0.5

  let output: Int
  let order: String
  let units: Units
  var presenceOutput: Int?
  var presenceCaps = false
  let activation: Activation
  var zScale = 1.0
  var keypoints = Int.max
  var heatmapsOutput: Int?
  var handednessOutput: Int?

  func decode(_ item: DecoderItem) -> LandmarkResult {
    let all = item.values(output)
    let count = min(keypoints, all.count / order.count)
    var values = Array(all.prefix(count * order.count))
    if let heatmapsOutput {
      let heatmaps = OutputGrid(item.values(heatmapsOutput), shape: item.shape(heatmapsOutput))
      for point in 0..<count { refine(&values, point, heatmaps, item.placement) }
    }
    let points = KeypointsDecoder(
      output: output, order: order, units: units, presenceOutput: presenceOutput,
      presenceCaps: presenceCaps, activation: activation, zScale: zScale)
    return LandmarkResult(
      keypoints: points.decode(item, values: values), presence: presence(item),
      handedness: handedness(item))
  }

  private func presence(_ item: DecoderItem) -> Double {
    guard let presenceOutput else { return 1 }
    let value = Double(item.values(presenceOutput)[0])
    return activation == .sigmoid && !order.contains("s") ? sigmoidOf(value) : value
  }

  private func handedness(_ item: DecoderItem) -> Category? {
    guard let handednessOutput else { return nil }
    let right = Double(item.values(handednessOutput)[0])
    return right >= 0.5
      ? Category(index: 0, label: "Right", score: right)
      : Category(index: 1, label: "Left", score: 1 - right)
  }

  private func refine(
    _ values: inout [Float], _ point: Int, _ maps: OutputGrid, _ placement: Placement
  ) {
    let xAt = point * order.count + order.prefix { $0 != "x" }.count
    let yAt = point * order.count + order.prefix { $0 != "y" }.count
    let columnsPerUnit = units.x(1, placement) * Double(maps.columns) / Double(placement.width)
    let rowsPerUnit = units.y(1, placement) * Double(maps.rows) / Double(placement.height)
    let (x, y) = (Double(values[xAt]) * columnsPerUnit, Double(values[yAt]) * rowsPerUnit)
    guard x >= 0, y >= 0, x < Double(maps.columns), y < Double(maps.rows) else { return }

    func near(_ place: Double, _ count: Int) -> ClosedRange<Int> {
      max(Int(place) - Self.reach, 0)...min(Int(place) + Self.reach, count - 1)
    }
    let cells = near(y, maps.rows).flatMap { row in
      near(x, maps.columns).map { row * maps.columns + $0 }
    }
    let weights = cells.map { sigmoidOf(Double(maps[$0, point])) }
    func mean(_ index: (_ cell: Int) -> Int) -> Double {
      zip(cells, weights).map { Double(index($0)) * $1 }.reduce(0, +) / weights.reduce(0, +)
    }
    guard weights.contains(where: { $0 >= Self.leastPeak }) else { return }
    values[xAt] = Float(mean { $0 % maps.columns } / columnsPerUnit)
    values[yAt] = Float(mean { $0 / maps.columns } / rowsPerUnit)
  }
}
