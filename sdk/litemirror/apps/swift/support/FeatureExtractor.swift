import Foundation

/// Computes a spectrogram, mel bands or MFCCs in doubles, with the same steps as litemirror.
nonisolated struct FeatureExtractor {
  private typealias Rows = [[Double]]

  private let features: SoundFeatures
  private let window: [Double]
  private let melFilters: [WeightedSum]
  private let cosines: [WeightedSum]
  /// It keeps the logarithm of silence finite, whatever the settings are.
  private let floor: Double
  private let fourier: FourierTransform

  init(_ features: SoundFeatures, sampleRate: Int) {
    self.features = features
    window = features.windowWeights()
    melFilters = features.melFilters(sampleRate: sampleRate)
    cosines = features.cosines()
    floor = max(features.floor, 1e-30)
    fourier = FourierTransform(size: features.nFft)
  }

  /// The features of one channel, in the order of the tensor.
  func compute(_ samples: [Float]) -> [Double] {
    var signal = amplified(samples)
    if features.style != .kaldi { emphasize(&signal) }
    var rows: Rows = []
    var energies: [Double] = []
    for number in 0..<features.frameCount(samples: signal.count) {
      let start = number * features.hopLength - features.lead
      let (powers, energy) = transformed(frame(of: signal, from: start))
      rows.append(melFilters.isEmpty ? powers : melFilters.map { $0.of(powers) })
      energies.append(energy)
    }
    if let log = features.log { takeLogarithms(&rows, log) }
    if !cosines.isEmpty { rows = rows.map { row in cosines.map { $0.of(row) } } }
    if features.energy {
      for at in rows.indices { rows[at][0] = log(max(energies[at], floor)) }
    }
    if let over = features.standardize { standardize(&rows, over: over) }
    normalize(&rows, means: features.mean, deviations: features.std)
    rows = pooled(withFrameCount(rows))
    return Array((features.timeFirst ? rows : columns(rows)).joined())
  }

  private func amplified(_ samples: [Float]) -> [Double] {
    let peak = features.dividesByMax ? Double(samples.max() ?? 0) : 0
    let divisor = peak == 0 ? 1 : peak
    return samples.map { Double($0) * features.gain / divisor }
  }

  private func emphasize(_ values: inout [Double]) {
    for at in (1..<values.count).reversed() { values[at] -= features.preemphasis * values[at - 1] }
  }

  private func frame(of signal: [Double], from start: Int) -> [Double] {
    (start..<start + features.span).map {
      signal.indices.contains($0) ? signal[$0] : sample(beyond: signal, at: $0)
    }
  }

  /// The sample at a place before or after the sound.
  private func sample(beyond signal: [Double], at place: Int) -> Double {
    guard features.padding == .mirror || features.padding == .reflect else { return 0 }
    let repeatsEdge = features.padding == .mirror ? 1 : 0
    let period = max(2 * (signal.count - 1 + repeatsEdge), 1)
    let folded = (place % period + period) % period
    return signal[folded < signal.count ? folded : period - repeatsEdge - folded]
  }

  private func transformed(_ given: [Double]) -> (powers: [Double], energy: Double) {
    var frame = given
    let kaldisEnergy = features.style == .kaldi ? prepareAsKaldi(&frame) : nil
    for at in frame.indices { frame[at] *= window[at] }
    var powers = fourier.squaredMagnitudes(frame)
    if features.power != 2 { powers = powers.map { pow($0, features.power / 2) } }
    if features.style == .pythonSpeechFeatures {
      powers = powers.map { $0 / Double(features.nFft) }
    }
    return (powers, kaldisEnergy ?? powers.reduce(0, +))
  }

  /// Removes the frame's mean and emphasizes within it. Returns the energy between the two.
  private func prepareAsKaldi(_ frame: inout [Double]) -> Double {
    let mean = average(frame)
    for at in frame.indices { frame[at] -= mean }
    let energy = frame.reduce(0) { $0 + $1 * $1 }
    emphasize(&frame)
    frame[0] -= features.preemphasis * frame[0]
    return energy
  }

  private func takeLogarithms(_ rows: inout Rows, _ kind: SoundFeatures.Log) {
    update(&rows) { _, value in
      let floored = max(value + features.logOffset, floor)
      switch kind {
      case .ln: return log(floored)
      case .db: return 10 * log10(floored)
      case .amplitudeDb: return 20 * log10(floored)
      }
    }
    let greatest = rows.joined().max() ?? 0
    if let topDb = features.topDb, kind != .ln {
      update(&rows) { _, value in max(value, greatest - topDb) }
    }
    if features.ref != nil { update(&rows) { _, value in value - greatest } }
  }

  /// A deviation that is only rounding belongs to equal values, which become 0.
  private func standardize(_ rows: inout Rows, over: SoundFeatures.Standardize) {
    let rounding = 1e-12 * rows.joined().reduce(0) { max($0, abs($1)) }
    let groups = over == .all ? [Array(rows.joined())] : columns(rows)
    let means = groups.map(average)
    let deviations = zip(groups, means).map { group, mean in
      average(group.map { ($0 - mean) * ($0 - mean) }).squareRoot()
    }
    normalize(&rows, means: means, deviations: deviations.map { $0 <= rounding ? 1 : $0 })
  }

  /// One mean or one deviation serves all bands.
  private func normalize(_ rows: inout Rows, means: [Double], deviations: [Double]) {
    update(&rows) { band, value in
      (value - means[band % means.count]) / deviations[band % deviations.count]
    }
  }

  private func withFrameCount(_ rows: Rows) -> Rows {
    guard let count = features.frames else { return rows }
    let zeros = [Double](repeating: 0, count: rows[0].count)
    return (0..<count).map { $0 < rows.count ? rows[$0] : zeros }
  }

  private func pooled(_ rows: Rows) -> Rows {
    guard let pool = features.pool else { return rows }
    return [columns(rows).map { pool == .mean ? average($0) : $0.max() ?? 0 }]
  }

  private func columns(_ rows: Rows) -> Rows { rows[0].indices.map { at in rows.map { $0[at] } } }

  private func average(_ values: [Double]) -> Double { values.reduce(0, +) / Double(values.count) }

  private func update(_ rows: inout Rows, change: (_ band: Int, _ value: Double) -> Double) {
    for at in rows.indices { rows[at] = rows[at].enumerated().map(change) }
  }
}
