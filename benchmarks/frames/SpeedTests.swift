import Foundation
import XCTest

@testable import App

/// Prints "speed", the settings and the least time in seconds, for benchmarks/apps.py. The settings
/// take turns, so that a busy moment does not spoil all the runs of one.
final class SpeedTests: XCTestCase {
  private let luma = noise(count: 1920 * 1080)
  private let chroma = noise(count: 1920 * 540)

  func testPreparesFrames() throws {
    for _ in 0..<10 {
      for rotation in [90, 0] {
        for antialias in [false, true] {
          let seconds = try leastSeconds(antialias: antialias, rotation: rotation)
          print("\nspeed", antialias, rotation, seconds)
        }
      }
    }
  }

  private func leastSeconds(antialias: Bool, rotation: Int) throws -> Double {
    let recipe = ImageRecipe(
      width: 224, height: 224, layout: "NHWC", color: .rgb, resize: .stretch, filter: .bilinear,
      antialias: antialias, padColor: 0, mean: [127.5], std: [127.5])
    let input = ImageInput(recipe)
    var tensor = TensorData(TensorSpec(name: "x", dataType: .float32, shape: [1, 224, 224, 3]))
    let times = try (0..<(antialias ? 100 : 300)).map { _ in
      try ContinuousClock().measure {
        let frame = try CameraFrame.yuv420(
          y: luma, u: chroma, v: chroma.dropFirst(), width: 1920, height: 1080,
          uvPixelStride: 2, videoRange: true, rotation: rotation)
        try input.write(frame, to: &tensor)
      }
    }
    return times.min()! / .seconds(1)
  }
}

private func noise(count: Int) -> Data {
  Data((0..<count).map { _ in .random(in: 0...255) })
}
