import Foundation

// These stand in for Apple's functions of the same names. Only the initializer is not Apple's.

public let kCVPixelFormatType_32BGRA: UInt32 = 0x4247_5241
public let kCVPixelFormatType_420YpCbCr8BiPlanarFullRange: UInt32 = 0x3432_3066
public let kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange: UInt32 = 0x3432_3076
public var kCVImageBufferYCbCrMatrixKey: NSString { "CVImageBufferYCbCrMatrix" }
public var kCVImageBufferYCbCrMatrix_ITU_R_601_4: NSString { "ITU_R_601_4" }
public var kCVImageBufferYCbCrMatrix_ITU_R_709_2: NSString { "ITU_R_709_2" }

public enum CVPixelBufferLockFlags { case readOnly }

public final class CVPixelBuffer {
  fileprivate let format: UInt32
  fileprivate let width, height, stride: Int
  fileprivate let matrix: String?
  fileprivate let planes: [NSMutableData]
  fileprivate var isLocked = false

  public init(format: UInt32, width: Int, height: Int, stride: Int, planes: [Data], matrix: String?)
  {
    (self.format, self.width, self.height, self.stride) = (format, width, height, stride)
    self.planes = planes.map { NSMutableData(data: $0) }
    self.matrix = matrix
  }
}

public func CVPixelBufferLockBaseAddress(_ buffer: CVPixelBuffer, _: CVPixelBufferLockFlags) {
  buffer.isLocked = true
}

public func CVPixelBufferUnlockBaseAddress(_ buffer: CVPixelBuffer, _: CVPixelBufferLockFlags) {
  buffer.isLocked = false
}

public func CVPixelBufferGetWidth(_ buffer: CVPixelBuffer) -> Int { buffer.width }
public func CVPixelBufferGetHeight(_ buffer: CVPixelBuffer) -> Int { buffer.height }
public func CVPixelBufferGetPixelFormatType(_ buffer: CVPixelBuffer) -> UInt32 { buffer.format }
public func CVPixelBufferGetBytesPerRow(_ buffer: CVPixelBuffer) -> Int { buffer.stride }

public func CVPixelBufferGetBytesPerRowOfPlane(_ buffer: CVPixelBuffer, _: Int) -> Int {
  buffer.stride
}

public func CVPixelBufferGetHeightOfPlane(_ buffer: CVPixelBuffer, _ plane: Int) -> Int {
  buffer.planes[plane].length / buffer.stride
}

public func CVPixelBufferGetBaseAddress(_ buffer: CVPixelBuffer) -> UnsafeMutableRawPointer? {
  CVPixelBufferGetBaseAddressOfPlane(buffer, 0)
}

public func CVPixelBufferGetBaseAddressOfPlane(_ buffer: CVPixelBuffer, _ plane: Int)
  -> UnsafeMutableRawPointer?
{
  buffer.isLocked ? buffer.planes[plane].mutableBytes : nil
}

public func CVBufferCopyAttachment(_ buffer: CVPixelBuffer, _: NSString, _: Int?) -> AnyObject? {
  buffer.matrix.map { NSString(string: $0) }
}
