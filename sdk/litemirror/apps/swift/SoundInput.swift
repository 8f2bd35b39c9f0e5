/// The answer for the window that begins `start` seconds into a sound.
struct Timed<Answer> {
  let start: Double
  let answer: Answer
}

extension Timed: Sendable where Answer: Sendable {}

/// Writes samples from -1 to 1, with their channels interleaved, into a tensor of `shape`. A time
/// axis of -1 takes a sound of any length. In a stream, a window begins every `hopFrames`.
final class SoundInput {
  private let sampleRate: Int
  private let channels: Int
  private let shape: [Int]
  private let channelsFirst: Bool
  private let hopFrames: Int?
  private let fixedFrames: Int?
  private var values: [Float] = []

  init(
    sampleRate: Int, channels: Int, shape: [Int], channelsFirst: Bool = false, hopFrames: Int? = nil
  ) {
    self.sampleRate = sampleRate
    self.channels = channels
    self.shape = shape
    self.channelsFirst = channelsFirst
    self.hopFrames = hopFrames
    fixedFrames = shape.contains(-1) ? hopFrames : shape.reduce(1, *) / channels
  }

  /// Writes one window. A shorter sound is followed by silence.
  func write(_ samples: [Float], to tensor: inout TensorData) throws {
    let given = try frameCount(samples)
    let frames = fixedFrames ?? given
    guard given <= frames else {
      throw ModelError.invalidInput("The model takes \(frames) frames, not \(given); use stream")
    }
    if values.count != frames * channels { values = Array(repeating: 0, count: frames * channels) }
    for at in values.indices {
      let target = channelsFirst ? at % channels * frames + at / channels : at
      values[target] = try stored(at < samples.count ? samples[at] : 0, tensor.spec)
    }
    let length = values.count / abs(shape.reduce(1, *))
    try tensor.store(values, shape: shape.map { $0 == -1 ? length : $0 })
  }

  /// Calls `run` for each window. The last is the first one that reaches the sound's end.
  func stream<Answer>(_ samples: [Float], run: ([Float]) throws -> Answer) throws -> [Timed<Answer>]
  {
    let total = try frameCount(samples)
    let frames = fixedFrames ?? total
    let hop = hopFrames ?? frames
    let starts = stride(from: 0, to: total, by: hop).prefix { $0 == 0 || $0 - hop + frames < total }
    return try starts.map { start in
      let window = Array(samples[start * channels..<min(start + frames, total) * channels])
      return Timed(start: Double(start) / Double(sampleRate), answer: try run(window))
    }
  }

  private func frameCount(_ samples: [Float]) throws -> Int {
    guard !samples.isEmpty, samples.count % channels == 0 else {
      throw ModelError.invalidInput(
        "\(samples.count) samples are not one or more frames of \(channels) channel(s)")
    }
    return samples.count / channels
  }

  private func stored(_ sample: Float, _ spec: TensorSpec) throws -> Float {
    guard sample.isFinite else { throw ModelError.invalidInput("A sample is \(sample)") }
    let isPcm = spec.dataType == .int16 && spec.scale == 0
    guard isPcm else { return spec.quantize(sample) }
    return min(max((sample * 32768).rounded(.toNearestOrEven), -32768), 32767)
  }
}
