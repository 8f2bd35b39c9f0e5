/// Reads the points of one body, face or hand. `order` has a letter for each of a point's values:
/// x, y, z, s for a score, or _ to skip one.
///
/// Points without a score of their own share the one at `presenceOutput`. With `presenceCaps`, that
/// is a probability, and no point's own score is higher.
nonisolated struct KeypointsDecoder {
  let output: Int
  let order: String
  let units: Units
  var presenceOutput: Int?
  var presenceCaps = false
  let activation: Activation
  var zScale = 1.0

  func decode(_ item: DecoderItem) -> [Keypoint] { decode(item, values: item.values(output)) }

  func decode(_ item: DecoderItem, values: [Float]) -> [Keypoint] {
    let (letters, placement) = (Array(order), item.placement)
    let presence = presenceOutput.map { item.values($0)[0] }
    let cap = presenceCaps ? Double(presence ?? .infinity) : .infinity
    return stride(from: 0, to: values.count, by: letters.count).map { start in
      func value(_ letter: Character) -> Float? {
        letters.firstIndex(of: letter).map { values[start + $0] }
      }
      let raw = (value("s") ?? presence).map { Double($0) }
      let score = activation == .sigmoid ? raw.map(sigmoidOf) : raw
      return placement.keypoint(
        x: units.x(value("x") ?? .nan, placement),
        y: units.y(value("y") ?? .nan, placement),
        z: value("z").map { units.x($0, placement) * zScale },
        score: score.map { min($0, cap) })
    }
  }
}
