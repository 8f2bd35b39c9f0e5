import Foundation

// Coordinates are in the pixels of the upright photo, from its top left corner.

/// A class and its score. `head` numbers the outputs of a classifier that has several.
struct Category: Hashable, Sendable {
  let index: Int
  let label: String?
  let score: Double
  var head = 0
}

/// A rectangle by its top left corner and its size, clipped to the photo.
struct Box: Hashable, Sendable {
  let x, y, width, height: Double
}

/// A point, which may lie outside the photo. `z` is on the scale of `x`.
struct Keypoint: Hashable, Sendable {
  let x, y: Double
  var z: Double?
  var score: Double?
}

/// One thing that was found. `keypoints`, `mask` and `polygon` are nil if the model has none.
struct Detection: Sendable {
  let index: Int
  let label: String?
  let score: Double
  let box: Box
  var keypoints: [Keypoint]?
  var makeMask: (@Sendable () -> [Bool])?
  /// The four corners of an oriented box, around which `box` is upright.
  var polygon: [Keypoint]?
  /// The box before it was clipped, where a second stage crops around that.
  var wholeBox: Box?

  /// Which of the photo's pixels belong to it, row by row. Each read makes it anew.
  var mask: [Bool]? { makeMask?() }
}

/// `coverage` has the classes that occur, each scored by its share of what the model saw.
struct Segmentation: Sendable {
  let coverage: [Category]
  let width, height: Int
  let makeMask: @Sendable () -> [Int]

  /// The class of each of the photo's pixels, row by row. Each read makes it anew.
  var mask: [Int] { makeMask() }
}

/// The points of a face, hand or body, and the probability that one is there at all.
struct LandmarkResult: Hashable, Sendable {
  let keypoints: [Keypoint]
  let presence: Double
  let handedness: Category?
}

/// What a depth model makes of a photo of `width` by `height` pixels.
struct DepthResult: Sendable {
  let width, height: Int
  let makeDepth: @Sendable () -> [Float]

  /// Row by row, and NaN where the model did not look. Each read makes it anew.
  var depth: [Float] { makeDepth() }
}

/// A picture that a model gave, as red, green, blue and alpha bytes row by row.
struct Picture: Sendable {
  let width, height: Int
  let pixels: Data
}
