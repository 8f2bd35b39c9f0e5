import Foundation

/// The weights of a sum over the values from `first` on.
nonisolated struct WeightedSum {
  let first: Int
  let weights: [Double]

  func of(_ values: [Double]) -> Double {
    var sum = 0.0
    for at in weights.indices { sum += weights[at] * values[first + at] }
    return sum
  }
}

nonisolated extension SoundFeatures {
  /// A weight for each sample of a frame's span.
  func windowWeights() -> [Double] {
    var weights = [Double](repeating: 0, count: span)
    let period = Double(isSymmetric ? winLength - 1 : winLength)
    for at in 0..<winLength {
      let cosine = cos(2 * Double.pi * Double(at) / period)
      let place = (span - winLength) / 2 + at
      switch window {
      case .hann: weights[place] = 0.5 - 0.5 * cosine
      case .hamming: weights[place] = 0.54 - 0.46 * cosine
      case .povey: weights[place] = pow(0.5 - 0.5 * cosine, 0.85)
      case .rectangular: weights[place] = 1
      }
    }
    return weights
  }

  /// A triangle over the frequencies for each mel band. Its sides are straight in the style's unit.
  func melFilters(sampleRate: Int) -> [WeightedSum] {
    let (rate, size) = (Double(sampleRate), Double(nFft))
    let bins = (0...nFft / 2).map(Double.init)
    let (low, high) = (melScale.mels(fmin), melScale.mels(fmax))
    let step = (high - low) / Double(nMels + 1)
    let melEdges = (0...nMels).map { Double($0) * step + low } + [high]
    let hertzEdges = melEdges.map(melScale.hertz)
    var (places, edges) = (bins.map { $0 * rate / size }, hertzEdges)
    if style == .pythonSpeechFeatures {
      (places, edges) = (bins, hertzEdges.map { ((size + 1) * $0 / rate).rounded(.down) })
    } else if [.tfSignal, .tfAudio, .kaldi].contains(style) {
      (places, edges) = (places.map(melScale.mels), melEdges)
    }
    let lowestBin = style == .tfAudio ? Int(1.5 + fmin * size / rate) : 0
    return (0..<nMels).map { band in
      let (left, peak, right) = (edges[band], edges[band + 1], edges[band + 2])
      let height = melNorm ? 2 / (hertzEdges[band + 2] - hertzEdges[band]) : 1
      let inside = places.indices.dropFirst(lowestBin).filter {
        left <= places[$0] && places[$0] < right
      }
      let weights = inside.map { places[$0] }.map { (x: Double) -> Double in
        x < peak ? (x - left) / (peak - left) : (right - x) / (right - peak)
      }
      return WeightedSum(first: inside.first ?? 0, weights: weights.map { $0 * height })
    }
  }

  /// A cosine over the mel bands for each coefficient, with its lifter.
  func cosines() -> [WeightedSum] {
    let count = Double(nMels)
    return (0..<nMfcc).map(Double.init).map { order in
      var scale = (2 / count).squareRoot()
      if order == 0 && style != .tfSignal && style != .tfAudio { scale /= 2.0.squareRoot() }
      let number = style == .librosa ? order + 1 : order
      if lifter > 0 { scale *= 1 + lifter / 2 * sin(Double.pi * number / lifter) }
      let angles = (0..<nMels).map { Double.pi * order * (Double($0) + 0.5) / count }
      return WeightedSum(first: 0, weights: angles.map { scale * cos($0) })
    }
  }
}

nonisolated private let slaneyLogStep = log(6.4) / 27

nonisolated extension SoundFeatures.MelScale {
  fileprivate func mels(_ hertz: Double) -> Double {
    if self == .htk { return 2595 * log10(1 + hertz / 700) }
    return hertz < 1000 ? 3 * hertz / 200 : 15 + log(hertz / 1000) / slaneyLogStep
  }

  fileprivate func hertz(_ mels: Double) -> Double {
    if self == .htk { return 700 * (pow(10, mels / 2595) - 1) }
    return mels < 15 ? 200 * mels / 3 : 1000 * exp((mels - 15) * slaneyLogStep)
  }
}
