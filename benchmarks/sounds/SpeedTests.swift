import Foundation
import XCTest

@testable import App

/// Prints "speed", a class and its least time in seconds, for benchmarks/sounds.py.
final class SpeedTests: XCTestCase {
  func testComputesFeatures() throws {
    let keywords = try Keywords(modelPath: path("Keywords"))
    try time("Keywords", keywords.samplesInput, keywords.graph, rate: 16000)
    let librosa = try Librosa(modelPath: path("Librosa"))
    try time("Librosa", librosa.samplesInput, librosa.graph, rate: 22050)
    let kaldi = try Kaldi(modelPath: path("Kaldi"))
    try time("Kaldi", kaldi.samplesInput, kaldi.graph, rate: 16000)
    let whisper = try Whisper(modelPath: path("Whisper"))
    try time("Whisper", whisper.samplesInput, whisper.graph, rate: 16000)
  }

  private func path(_ name: String) -> String { "\(Bundle.main.bundlePath)/\(name).tflite" }

  private func time(_ name: String, _ input: FeatureInput, _ graph: Graph, rate: Int) throws {
    let samples = (0..<rate).map { _ in Float.random(in: -0.5...0.5) }
    let times = try (0..<500).map { _ in
      try ContinuousClock().measure { try input.write(samples, to: &graph.inputs[0]) }
    }
    print("\nspeed", name, times.min()! / .seconds(1))
  }
}
