import Foundation

/// A detection, and the `result` of a second model on a crop of it, in the photo's pixels.
nonisolated public struct TwoStageResult<Answer> {
  public let detection: Detection
  public let result: Answer
}

nonisolated extension TwoStageResult: Sendable where Answer: Sendable {}

/// Where a second stage looks: at the detection's box, or its oriented box, times `scale`.
///
/// With `keypoints`, the crop turns until the line from the first to the second points at `angle`
/// degrees in it: 0 is right, and 90 is up. `around` them, the first is its centre and the second
/// lies on its edge. `shift` moves it down by a fraction of the box's height.
nonisolated struct CropRule {
  enum Around { case box, keypoints }

  private struct CropRegion {
    let x, y, width, height: Double
    var radians = 0.0
  }

  private static let places = -100_000.0...100_000.0
  private static let sides = 1.0...10_000.0

  let scale: Double
  let square: Bool
  var keypoints: [Int] = []
  let angle: Double
  let around: Around
  let shift: Double

  func crop(_ frame: any Frame, _ detection: Detection) throws -> Crop {
    let region = turned(region(detection), detection)
    let radians = region.radians + angle * (.pi / 180)
    let longer = max(region.width, region.height)
    return try Crop(
      frame.photo,
      centerX: rounded(region.x - shift * region.height * sin(radians), Self.places),
      centerY: rounded(region.y + shift * region.height * cos(radians), Self.places),
      width: rounded(scale * (square ? longer : region.width), Self.sides),
      height: rounded(scale * (square ? longer : region.height), Self.sides),
      angle: rounded(radians * (180 / .pi), Self.places))
  }

  private func region(_ detection: Detection) -> CropRegion {
    guard let polygon = detection.polygon else {
      let box = detection.wholeBox ?? detection.box
      return CropRegion(
        x: box.x + box.width / 2, y: box.y + box.height / 2, width: box.width, height: box.height)
    }
    let (bottomRight, topRight, topLeft) = (polygon[0], polygon[1], polygon[2])
    return CropRegion(
      x: (bottomRight.x + topLeft.x) / 2, y: (bottomRight.y + topLeft.y) / 2,
      width: distance(topLeft, topRight), height: distance(topRight, bottomRight),
      radians: direction(topLeft, topRight))
  }

  private func turned(_ region: CropRegion, _ detection: Detection) -> CropRegion {
    guard !keypoints.isEmpty, let points = detection.keypoints else { return region }
    let (start, end) = (points[keypoints[0]], points[keypoints[1]])
    let side = 2 * distance(start, end)
    var turned =
      around == .box ? region : CropRegion(x: start.x, y: start.y, width: side, height: side)
    turned.radians = direction(start, end)
    return turned
  }

  private func distance(_ start: Keypoint, _ end: Keypoint) -> Double {
    hypot(end.x - start.x, end.y - start.y)
  }

  private func direction(_ start: Keypoint, _ end: Keypoint) -> Double {
    atan2(end.y - start.y, end.x - start.x)
  }

  /// To 256ths, so that every platform crops alike. A wild detection is kept within limits.
  private func rounded(_ value: Double, _ limits: ClosedRange<Double>) -> Double {
    let (least, most) = (limits.lowerBound, limits.upperBound)
    let within = value.isNaN ? least : min(max(value, least), most)
    return (within * 256 + 0.5).rounded(.down) / 256
  }
}
