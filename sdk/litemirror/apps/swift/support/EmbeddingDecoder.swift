/// Reads a vector. An output with one for each token is pooled, and their mean leaves out the
/// tokens that are 0 in the input at `maskInput`.
nonisolated struct EmbeddingDecoder {
  enum Pooling { case none, mean, first }

  let output: Int
  let pooling: Pooling
  var maskInput: Int?
  let normalize: Bool

  func decode(_ item: DecoderItem) -> [Float] {
    let values = item.values(output)
    let size = pooling == .none ? values.count : item.shape(output)[1]
    let tokens = pooling == .mean ? unmasked(item, count: values.count / size) : [0]
    let vector = (0..<size).map { at in
      tokens.reduce(0.0) { $0 + Double(values[$1 * size + at]) } / Double(max(tokens.count, 1))
    }
    let length = normalize ? vector.reduce(0) { $0 + $1 * $1 }.squareRoot() : 0
    return vector.map { Float(length == 0 ? $0 : $0 / length) }
  }

  private func unmasked(_ item: DecoderItem, count: Int) -> [Int] {
    let mask = maskInput.map { item.inputs[$0].floats() } ?? []
    return (0..<count).filter { mask.count != count || mask[$0] != 0 }
  }
}
