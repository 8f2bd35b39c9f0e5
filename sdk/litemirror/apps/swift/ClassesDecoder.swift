/// Reads a row of scores, and that of each of `otherHeads`, and keeps those over `minScore`.
///
/// One score with two labels is the second class's, and the first has the rest.
struct ClassesDecoder {
  let output: Int
  let activation: Activation
  var minScore: Double?
  var calibration: Calibration?
  var otherHeads: [ClassesDecoder] = []
  var labels: [String] = []

  func decode(_ item: DecoderItem) -> [Category] {
    ([self] + otherHeads).enumerated().flatMap { $1.categories(item, head: $0) }.ranked()
  }

  private func categories(_ item: DecoderItem, head: Int) -> [Category] {
    var scores = activation.apply(item.values(output).map { Double($0) })
    if scores.count == 1 && labels.count == 2 { scores = [1 - scores[0], scores[0]] }
    return scores.enumerated().compactMap { index, given in
      let score = calibration?.apply(index, given) ?? given
      guard minScore.map({ score > $0 }) ?? !score.isNaN else { return nil }
      return Category(index: index, label: labelOf(index, labels), score: score, head: head)
    }
  }
}
