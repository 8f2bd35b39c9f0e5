import Foundation

/// Whether a model gives normalized coordinates, from 0 to 1, or its input's pixels.
nonisolated enum Units {
  case shares, pixels

  func x(_ value: Float, _ placement: Placement) -> Double {
    Double(value) * Double(self == .shares ? placement.width : 1)
  }

  func y(_ value: Float, _ placement: Placement) -> Double {
    Double(value) * Double(self == .shares ? placement.height : 1)
  }
}

/// A box in the tensor's pixels.
nonisolated struct Corners {
  let left, top, right, bottom: Double

  var isFinite: Bool { (left + top + right + bottom).isFinite }

  private var area: Double { (right - left) * (bottom - top) }

  static func around(centerX: Double, centerY: Double, width: Double, height: Double) -> Corners {
    Corners(
      left: centerX - width / 2, top: centerY - height / 2,
      right: centerX + width / 2, bottom: centerY + height / 2)
  }

  /// The intersection over the union.
  func overlap(_ other: Corners) -> Double {
    let width = min(right, other.right) - max(left, other.left)
    let height = min(bottom, other.bottom) - max(top, other.top)
    let intersection = max(width, 0) * max(height, 0)
    return intersection / max(area + other.area - intersection, .leastNormalMagnitude)
  }
}

/// A `row` of a detector's output, with its class, its score and its box.
nonisolated struct Candidate {
  let row: Int
  let index: Int
  let score: Double
  let corners: Corners
}

nonisolated extension [Candidate] {
  /// By score, then by class, then as the model gave them.
  func bestFirst() -> [Candidate] {
    sorted { (-$0.score, $0.index, $0.row) < (-$1.score, $1.index, $1.row) }
  }

  /// Those of the candidates, given best first, that overlap no better one of their class.
  func suppressed(maxOverlap: Double, maxResults: Int, acrossClasses: Bool = false) -> [Candidate] {
    var kept: [Candidate] = []
    for candidate in self where kept.count < maxResults {
      let isHidden = kept.contains {
        let isRival = acrossClasses || $0.index == candidate.index
        return isRival && $0.corners.overlap(candidate.corners) > maxOverlap
      }
      if !isHidden { kept.append(candidate) }
    }
    return kept
  }
}

nonisolated extension Placement {
  /// The upright box in the photo around a box of the tensor.
  func box(_ corners: Corners, clipped: Bool = true) -> Box {
    let points = [
      (corners.left, corners.top), (corners.right, corners.top),
      (corners.left, corners.bottom), (corners.right, corners.bottom),
    ]
    return box(around: points.map { keypoint(x: $0, y: $1) }, clipped: clipped)
  }

  /// The upright box around four points of the photo.
  func box(around points: [Keypoint], clipped: Bool = true) -> Box {
    let xs = points.map { clipped ? min(max($0.x, 0), Double(photoWidth)) : $0.x }.sorted()
    let ys = points.map { clipped ? min(max($0.y, 0), Double(photoHeight)) : $0.y }.sorted()
    return Box(x: xs[0], y: ys[0], width: xs[3] - xs[0], height: ys[3] - ys[0])
  }

  /// A point of the tensor, and its depth, as a keypoint in the photo.
  func keypoint(x: Double, y: Double, z: Double? = nil, score: Double? = nil) -> Keypoint {
    let zoom = hypot(toPhoto.xx, toPhoto.yx)
    return Keypoint(x: toPhoto.x(x, y), y: toPhoto.y(x, y), z: z.map { $0 * zoom }, score: score)
  }

  /// The map from the photo's pixels to the columns and rows of a grid that covers the tensor.
  func toGrid(columns: Int, rows: Int) -> Transform {
    Transform(xx: Double(columns) / Double(width), yy: Double(rows) / Double(height))
      .after(toPhoto.inverse())
  }
}
