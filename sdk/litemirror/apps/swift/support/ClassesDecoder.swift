/// Reads a row of scores, and that of each of `otherHeads`, and keeps those over `minScore`.
///
/// One score with two labels is the second class's, and the first has the rest.
nonisolated struct ClassesDecoder {
  let output: Int
  let activation: Activation
  var minScore: Double?
  var maxResults: Int?
  var classes: [Int]?
  var calibration: Calibration?
  var otherHeads: [ClassesDecoder] = []
  var labels: [String] = []

  func decode(_ item: DecoderItem) -> [Category] {
    let found = ([self] + otherHeads).enumerated()
      .flatMap { $1.categories(item, head: $0, count: maxResults) }
    return Array(found.ranked().prefix(maxResults ?? found.count))
  }

  private func categories(_ item: DecoderItem, head: Int, count: Int?) -> [Category] {
    var scores = activation.apply(item.values(output).map { Double($0) })
    if scores.count == 1 && labels.count == 2 { scores = [1 - scores[0], scores[0]] }
    if let calibration { scores = scores.enumerated().map(calibration.apply) }
    let kept = scores.indices.filter { at in minScore.map { scores[at] > $0 } ?? !scores[at].isNaN }
      .filter { isKept($0, classes) }
    return (count.map { best($0, of: kept, by: scores) } ?? kept).map { index in
      Category(index: index, label: labelOf(index, labels), score: scores[index], head: head)
    }
  }

  /// In one pass, in which most classes are compared only with the last of the best so far.
  private func best(_ count: Int, of indices: [Int], by scores: [Double]) -> [Int] {
    var best: [Int] = []
    for index in indices {
      let place = (best.lastIndex { scores[$0] >= scores[index] } ?? -1) + 1
      if place < count { best.insert(index, at: place) }
      if best.count > count { best.removeLast() }
    }
    return best
  }
}
