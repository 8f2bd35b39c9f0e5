/// Reads the points of one body, face or hand. `order` has a letter for each of a point's values:
/// x, y, z, s for a score, or _ to skip one.
///
/// Points without a score of their own share the one at `presenceOutput`.
struct KeypointsDecoder {
  let output: Int
  let order: String
  let units: Units
  var presenceOutput: Int?
  let activation: Activation

  func decode(_ item: DecoderItem) -> [Keypoint] {
    let (values, letters, placement) = (item.values(output), Array(order), item.placement)
    let presence = presenceOutput.map { item.values($0)[0] }
    return stride(from: 0, to: values.count, by: letters.count).map { start in
      func value(_ letter: Character) -> Float? {
        letters.firstIndex(of: letter).map { values[start + $0] }
      }
      let score = (value("s") ?? presence).map { Double($0) }
      return placement.keypoint(
        x: units.x(value("x") ?? .nan, placement),
        y: units.y(value("y") ?? .nan, placement),
        z: value("z").map { units.x($0, placement) },
        score: activation == .sigmoid ? score.map(sigmoidOf) : score)
    }
  }
}
