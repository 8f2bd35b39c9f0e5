#if canImport(CoreVideo)
  import CoreVideo
  import Foundation

  nonisolated extension CVPixelBuffer {
    /// A copy of a buffer in BGRA, or in either range of NV12. `rotation` is the clockwise angle
    /// that makes it upright, which is 90 for a camera's frame on a phone that is held upright.
    public func frame(rotation: Int = 0, mirrored: Bool = false) throws -> CameraFrame {
      CVPixelBufferLockBaseAddress(self, .readOnly)
      defer { CVPixelBufferUnlockBaseAddress(self, .readOnly) }
      let (width, height) = (CVPixelBufferGetWidth(self), CVPixelBufferGetHeight(self))
      let format = CVPixelBufferGetPixelFormatType(self)
      switch format {
      case kCVPixelFormatType_32BGRA:
        let stride = CVPixelBufferGetBytesPerRow(self)
        return try .bgra(
          copied(CVPixelBufferGetBaseAddress(self), count: stride * height),
          width: width, height: height, rowStride: stride, rotation: rotation, mirrored: mirrored)
      case kCVPixelFormatType_420YpCbCr8BiPlanarFullRange,
        kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange:
        let (luma, chroma) = try (copiedPlane(0), copiedPlane(1))
        return try .yuv420(
          y: luma, u: chroma, v: chroma.dropFirst(), width: width, height: height,
          yRowStride: CVPixelBufferGetBytesPerRowOfPlane(self, 0),
          uvRowStride: CVPixelBufferGetBytesPerRowOfPlane(self, 1), uvPixelStride: 2,
          videoRange: format == kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange,
          rotation: rotation, mirrored: mirrored, matrix: yuvMatrix())
      default:
        throw ModelError.invalidInput(
          "The pixel format is 0x\(String(format, radix: 16)); ask for 32BGRA, 420f or 420v")
      }
    }

    /// A buffer that names none is taken for BT.601.
    private func yuvMatrix() throws -> YuvMatrix {
      let name = CVBufferCopyAttachment(self, kCVImageBufferYCbCrMatrixKey, nil) as? String
      if name == kCVImageBufferYCbCrMatrix_ITU_R_709_2 as String { return .bt709 }
      guard let name, name != kCVImageBufferYCbCrMatrix_ITU_R_601_4 as String else { return .bt601 }
      throw ModelError.invalidInput("The YUV matrix is \(name); ask for 32BGRA")
    }

    private func copiedPlane(_ plane: Int) throws -> Data {
      let rows = CVPixelBufferGetHeightOfPlane(self, plane)
      let count = rows * CVPixelBufferGetBytesPerRowOfPlane(self, plane)
      return try copied(CVPixelBufferGetBaseAddressOfPlane(self, plane), count: count)
    }

    private func copied(_ address: UnsafeMutableRawPointer?, count: Int) throws -> Data {
      guard let address else { throw ModelError.invalidInput("The pixel buffer cannot be read") }
      return Data(bytes: address, count: count)
    }
  }
#endif
