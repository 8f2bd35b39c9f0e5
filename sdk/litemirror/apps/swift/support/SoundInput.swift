/// Writes a waveform into a tensor of `shape`. A time axis of -1 takes a sound of any length.
nonisolated final class SoundInput: SoundWindows {
  private let channels: Int
  private let shape: [Int]
  private let channelsFirst: Bool
  private var values: [Float] = []

  init(
    sampleRate: Int, channels: Int, shape: [Int], channelsFirst: Bool = false, hopFrames: Int? = nil
  ) {
    self.channels = channels
    self.shape = shape
    self.channelsFirst = channelsFirst
    let frames = shape.contains(-1) ? hopFrames : shape.reduce(1, *) / channels
    super.init(
      sampleRate: sampleRate, channels: channels, fixedFrames: frames, hopFrames: hopFrames)
  }

  /// Writes one window. A shorter sound is followed by silence.
  func write(_ samples: [Float], to tensor: inout TensorData) throws {
    let window = try padded(samples)
    let frames = window.count / channels
    if values.count != window.count { values = Array(repeating: 0, count: window.count) }
    for at in values.indices {
      let target = channelsFirst ? at % channels * frames + at / channels : at
      values[target] = stored(window[at], tensor.spec)
    }
    let length = values.count / abs(shape.reduce(1, *))
    try tensor.store(values, shape: shape.map { $0 == -1 ? length : $0 })
  }

  private func stored(_ sample: Float, _ spec: TensorSpec) -> Float {
    let isPcm = spec.isInt16 && spec.scale == 0
    guard isPcm else { return spec.quantize(sample) }
    return min(max((sample * 32768).rounded(.toNearestOrEven), -32768), 32767)
  }
}
