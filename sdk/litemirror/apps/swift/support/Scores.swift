import Foundation

/// What turns a model's numbers into scores.
nonisolated enum Activation {
  case none, softmax, sigmoid

  func apply(_ values: [Double]) -> [Double] {
    switch self {
    case .none:
      return values
    case .sigmoid:
      return values.map(sigmoidOf)
    case .softmax:
      let largest = values.max() ?? 0
      let powers = values.map { exp($0 - largest) }
      let total = powers.reduce(0, +)
      return powers.map { $0 / total }
    }
  }
}

nonisolated func sigmoidOf(_ logit: Double) -> Double { 1 / (1 + exp(-min(max(logit, -100), 100))) }

/// A score becomes scale * sigmoid(slope * transformation(score) + offset).
///
/// Each class has a row with the scale, the slope, the offset and perhaps a threshold, between
/// spaces. An empty row, or a score that is not over the least, gives `defaultScore`.
nonisolated struct Calibration {
  enum Transformation { case identity, log, inverseLogistic }

  private let rows: [[Double]]
  private let transformation: Transformation
  private let defaultScore: Double

  init(rows: [String], transformation: Transformation, defaultScore: Double) {
    self.rows = rows.map { row in row.split(separator: " ").compactMap { Double($0) } }
    self.transformation = transformation
    self.defaultScore = defaultScore
  }

  func apply(_ index: Int, _ score: Double) -> Double {
    let row = rows.indices.contains(index) ? rows[index] : []
    guard !row.isEmpty, score > (row.count > 3 ? row[3] : -.infinity) else { return defaultScore }
    let (scale, slope, offset) = (row[0], row[1], row[2])
    return scale * sigmoidOf(slope * transformed(score) + offset)
  }

  private func transformed(_ score: Double) -> Double {
    switch transformation {
    case .identity: return score
    case .log: return safeLog(score)
    case .inverseLogistic: return safeLog(score) - safeLog(1 - score)
    }
  }

  private func safeLog(_ probability: Double) -> Double { log(max(probability, 1e-16)) }
}
