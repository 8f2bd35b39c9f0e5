import Foundation
import XCTest

@testable import App

/// Prints "speed", the settings and the least time in seconds, for benchmarks/apps.py.
final class SpeedTests: XCTestCase {
  func testPreparesFrames() throws {
    let luma = Data((0..<640 * 480).map { _ in .random(in: 0...255) })
    let chroma = luma.prefix(640 * 240)
    for (antialias, rotation) in [(false, 0), (false, 90), (true, 90)] {
      let recipe = ImageRecipe(
        width: 224, height: 224, layout: "NHWC", color: .rgb, resize: .stretch, filter: .bilinear,
        antialias: antialias, padColor: 0, mean: [127.5], std: [127.5])
      let input = ImageInput(recipe)
      var tensor = TensorData(TensorSpec(name: "x", dataType: .float32, shape: [1, 224, 224, 3]))
      let times = try (0..<500).map { _ in
        try ContinuousClock().measure {
          let frame = try CameraFrame.yuv420(
            y: luma, u: chroma, v: chroma.dropFirst(), width: 640, height: 480,
            uvPixelStride: 2, rotation: rotation)
          try input.write(frame, to: &tensor)
        }
      }
      print("\nspeed", antialias, rotation, times.min()! / .seconds(1))
    }
  }
}
