import Foundation

@testable import App

extension GoldenCase {
  /// The photo as a phone's camera gives it: in NV12, and on its side.
  func cameraFrame(width: Int, height: Int) throws -> CameraFrame {
    let data = try recorded("camera.bin")
    let chroma = data.dropFirst(width * height)
    return try .yuv420(
      y: data, u: chroma, v: chroma.dropFirst(), width: width, height: height, uvPixelStride: 2,
      rotation: 90)
  }
}
