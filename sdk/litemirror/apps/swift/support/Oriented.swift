import Foundation

/// A candidate whose box is turned clockwise about its centre by `angle` radians.
nonisolated struct OrientedCandidate {
  let candidate: Candidate
  private let x, y, width, height, cosine, sine: Double
  /// The covariance of the Gaussian that stands for the box.
  private let xx, yy, xy: Double

  init(_ candidate: Candidate, angle: Double) {
    self.candidate = candidate
    let corners = candidate.corners
    (width, height) = (corners.right - corners.left, corners.bottom - corners.top)
    (x, y) = (corners.left + width / 2, corners.top + height / 2)
    (cosine, sine) = (cos(angle), sin(angle))
    let (along, across) = (width * width / 12, height * height / 12)
    xx = along * cosine * cosine + across * sine * sine
    yy = along * sine * sine + across * cosine * cosine
    xy = (along - across) * cosine * sine
  }

  /// One minus the Hellinger distance, which Ultralytics calls ProbIoU.
  func overlap(_ other: OrientedCandidate) -> Double {
    let (dx, dy) = (other.x - x, other.y - y)
    let (meanXx, meanYy, meanXy) = ((xx + other.xx) / 2, (yy + other.yy) / 2, (xy + other.xy) / 2)
    let mean = determinant(meanXx, meanYy, meanXy)
    let offset: Double = meanYy * dx * dx - 2 * meanXy * dx * dy + meanXx * dy * dy
    let both = determinant(xx, yy, xy) * determinant(other.xx, other.yy, other.xy)
    let distance = max(offset / mean / 8 + log(mean / both.squareRoot()) / 2, 0)
    return 1 - (1 - exp(-distance)).squareRoot()
  }

  func detection(_ labels: [String], _ placement: Placement) -> Detection {
    let signs: [(Double, Double)] = [(1, 1), (1, -1), (-1, -1), (-1, 1)]
    let polygon = signs.map { right, down in
      let (u, v) = (right * width / 2, down * height / 2)
      return placement.keypoint(x: x + u * cosine - v * sine, y: y + u * sine + v * cosine)
    }
    var detection = candidate.detection(labels, placement, box: placement.box(around: polygon))
    detection.polygon = polygon
    return detection
  }

  private func determinant(_ xx: Double, _ yy: Double, _ xy: Double) -> Double {
    max(xx * yy - xy * xy, 1e-7)
  }
}

nonisolated extension [OrientedCandidate] {
  /// Those, given best first, that overlap no better one of their class, kept or not.
  func suppressed(maxOverlap: Double, maxResults: Int) -> [OrientedCandidate] {
    var kept: [OrientedCandidate] = []
    for (at, found) in enumerated() where kept.count < maxResults {
      let isHidden = self[..<at].contains {
        $0.candidate.index == found.candidate.index && $0.overlap(found) > maxOverlap
      }
      if !isHidden { kept.append(found) }
    }
    return kept
  }
}
