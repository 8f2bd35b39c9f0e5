#if canImport(UIKit)
  import UIKit

  nonisolated extension UIImage {
    /// A copy of the pixels, upright and in sRGB.
    public func frame() throws -> CameraFrame {
      let width = Int((size.width * scale).rounded())
      let height = Int((size.height * scale).rounded())
      guard let space = CGColorSpace(name: CGColorSpace.sRGB),
        let context = CGContext(
          data: nil, width: width, height: height, bitsPerComponent: 8, bytesPerRow: 4 * width,
          space: space, bitmapInfo: CGImageAlphaInfo.noneSkipLast.rawValue),
        let pixels = context.data
      else { throw ModelError.invalidInput("An image of \(width)x\(height) pixels cannot be read") }
      context.translateBy(x: 0, y: CGFloat(height))
      context.scaleBy(x: 1, y: -1)
      UIGraphicsPushContext(context)
      draw(in: CGRect(x: 0, y: 0, width: width, height: height))  // This turns it upright.
      UIGraphicsPopContext()
      let data = withExtendedLifetime(context) { Data(bytes: pixels, count: 4 * width * height) }
      return try .rgba(data, width: width, height: height)
    }
  }
#endif
