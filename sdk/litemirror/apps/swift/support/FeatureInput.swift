/// Writes the features of one channel into a tensor of `shape`, whose time axis may be -1. A window
/// has `samples`. Without those, it is as long as the hop, or else as the sound.
nonisolated final class FeatureInput: SoundWindows {
  private let shape: [Int]
  private let extractor: FeatureExtractor

  init(
    sampleRate: Int, samples: Int? = nil, shape: [Int], hopFrames: Int? = nil,
    features: SoundFeatures
  ) {
    self.shape = shape
    extractor = FeatureExtractor(features, sampleRate: sampleRate)
    super.init(
      sampleRate: sampleRate, channels: 1, fixedFrames: samples ?? hopFrames, hopFrames: hopFrames)
  }

  /// Writes one window. A shorter sound is followed by silence.
  func write(_ samples: [Float], to tensor: inout TensorData) throws {
    let spec = tensor.spec
    let values = extractor.compute(try padded(samples)).map { spec.quantize(Float($0)) }
    let length = values.count / abs(shape.reduce(1, *))
    try tensor.store(values, shape: shape.map { $0 == -1 ? length : $0 })
  }
}
