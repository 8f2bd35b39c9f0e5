/// Every constant between a sound's samples and its features, under the keys of a task file.
/// Lengths are in samples. The `style` stands for its maker's quirks, which no setting changes.
nonisolated struct SoundFeatures {
  enum Style { case librosa, torchaudio, whisper, tfSignal, tfAudio, kaldi, pythonSpeechFeatures }
  enum Kind { case spectrogram, mel, mfcc }
  enum Padding { case none, zeros, reflect, end, last, mirror }
  enum Window { case hann, hamming, povey, rectangular }
  enum MelScale { case htk, slaney }
  enum Log { case ln, db, amplitudeDb }
  enum Ref { case max }
  enum Standardize { case all, bands }
  enum Pool { case mean, max }

  var style: Style
  var kind: Kind
  var gain = 1.0
  var dividesByMax = false
  var preemphasis: Double
  var nFft: Int
  var winLength: Int
  var hopLength: Int
  var padding: Padding
  var window: Window
  var power: Double
  var nMels = 0
  var fmin = 0.0
  var fmax = 0.0
  var melScale = MelScale.htk
  var melNorm = false
  var log: Log?
  var logOffset: Double
  var floor: Double
  var ref: Ref?
  var topDb: Double?
  var nMfcc = 0
  var lifter = 0.0
  var energy = false
  var standardize: Standardize?
  var mean: [Double]
  var std: [Double]
  var frames: Int?
  var pool: Pool?
  var timeFirst: Bool
  var isSymmetric: Bool

  /// The samples that a frame takes. The window is in their middle.
  var span: Int { [.librosa, .torchaudio, .whisper].contains(style) ? nFft : winLength }

  /// How many samples before the sound the first frame begins.
  var lead: Int {
    switch padding {
    case .zeros, .reflect: return span / 2
    case .mirror: return span / 2 - hopLength / 2
    default: return 0
    }
  }

  /// A sound that is too short for any frame is given one.
  func frameCount(samples: Int) -> Int {
    let count: Int
    switch padding {
    case .none: count = 1 + (samples - span) / hopLength
    case .zeros, .reflect: count = 1 + (samples - span % 2) / hopLength
    case .end: count = (samples + hopLength - 1) / hopLength
    case .last: count = 1 + (samples - span + hopLength - 1) / hopLength
    case .mirror: count = (samples + hopLength / 2) / hopLength
    }
    return max(style == .whisper ? count - 1 : count, 1)
  }
}
