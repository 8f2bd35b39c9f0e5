/// Takes results from an upright frame's pixels to a view that shows the frame in its centre. Set
/// `mirrored` if the view mirrors it, as the front camera's preview does.
nonisolated public struct PreviewMapping: Sendable {
  public enum Scaling: Sendable {
    /// The whole frame is seen, as with `resizeAspect`.
    case fit
    /// The whole view is covered, as with `resizeAspectFill`.
    case fill
  }

  private let scale, left, top, viewWidth: Double
  private let mirrored: Bool

  public init(
    frameWidth: Int, frameHeight: Int, viewWidth: Double, viewHeight: Double,
    scaling: Scaling = .fill, mirrored: Bool = false
  ) {
    let (across, down) = (viewWidth / Double(frameWidth), viewHeight / Double(frameHeight))
    scale = scaling == .fit ? min(across, down) : max(across, down)
    left = (viewWidth - scale * Double(frameWidth)) / 2
    top = (viewHeight - scale * Double(frameHeight)) / 2
    self.viewWidth = viewWidth
    self.mirrored = mirrored
  }

  public func toView(_ point: Keypoint) -> Keypoint {
    let z = point.z.map { scale * $0 }
    return Keypoint(x: x(point.x), y: top + scale * point.y, z: z, score: point.score)
  }

  /// It may reach beyond a view that is filled.
  public func toView(_ box: Box) -> Box {
    Box(
      x: x(mirrored ? box.x + box.width : box.x), y: top + scale * box.y,
      width: scale * box.width, height: scale * box.height)
  }

  private func x(_ inFrame: Double) -> Double {
    mirrored ? viewWidth - left - scale * inFrame : left + scale * inFrame
  }
}
