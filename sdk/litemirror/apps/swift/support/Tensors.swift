import Foundation

#if canImport(TensorFlowLite)
  import TensorFlowLite
#endif

/// What the generated code throws, beside the errors of TensorFlow Lite itself.
nonisolated public enum ModelError: LocalizedError, Equatable {
  /// The model is not the one that the code was generated for.
  case wrongModel(String)
  /// The values do not fit the input, or a buffer is too short for its frame.
  case invalidInput(String)
  /// The model was used after `close()`.
  case closed

  public var errorDescription: String? {
    switch self {
    case .wrongModel(let message), .invalidInput(let message): return message
    case .closed: return "The model has been closed"
    }
  }
}

/// An input or output of a model. A dynamic axis is -1, and a scale of 0 means not quantized.
nonisolated public struct TensorSpec {
  public let name: String
  public let dataType: TensorDataType
  public let shape: [Int]
  public var scale: Float = 0
  public var zeroPoint = 0

  var isFloat: Bool { dataType == .float32 }
  var isInt16: Bool { dataType == .int16 }

  var elementBytes: Int {
    switch dataType {
    case .int64: return 8
    case .float32, .int32: return 4
    case .int16: return 2
    default: return 1
    }
  }

  func accepts(_ sizes: [Int]) -> Bool {
    sizes.count == shape.count && zip(shape, sizes).allSatisfy { $0 == -1 || $0 == $1 }
  }

  /// The shape that holds `count` values, with the first dynamic axis as long as is needed.
  func shape(for count: Int) -> [Int] {
    var sizes = shape.map { $0 == -1 ? 1 : $0 }
    if let axis = shape.firstIndex(of: -1) { sizes[axis] = count / max(sizes.reduce(1, *), 1) }
    return sizes
  }

  /// The number that the tensor stores for `real`. Halves round away from zero.
  func quantize(_ real: Float) -> Float {
    if scale == 0 { return real }
    let stored = (real / scale).rounded(.toNearestOrAwayFromZero) + Float(zeroPoint)
    let levels = exp2(Float(8 * elementBytes))
    let lowest = dataType == .uInt8 ? 0 : -levels / 2
    return min(max(stored, lowest), lowest + levels - 1)
  }
}

/// A tensor's values, in a buffer that is made anew only when their number changes.
nonisolated public struct TensorData {
  public let spec: TensorSpec
  public private(set) var shape: [Int]
  public private(set) var data: Data

  init(_ spec: TensorSpec) {
    self.spec = spec
    shape = spec.shape.map { $0 == -1 ? 1 : $0 }
    data = Data(count: shape.reduce(1, *) * spec.elementBytes)
  }

  init(_ spec: TensorSpec, shape: [Int], data: Data) {
    self.spec = spec
    self.shape = shape
    self.data = data
  }

  /// The real values, dequantized if need be.
  public func floats() -> [Float] {
    if spec.dataType == .float32 { return values() }
    let scale = spec.scale == 0 ? 1 : spec.scale
    return mapIntegers { Float($0 - spec.zeroPoint) * scale }
  }

  /// The integers of an integer tensor as they are stored, or 0 and 1 for booleans.
  public func integers() -> [Int] {
    precondition(spec.dataType != .float32, "Tensor '\(spec.name)' holds floats")
    return mapIntegers { $0 }
  }

  /// The values as they are stored. `Element` must be the tensor's own type.
  public func values<Element>() -> [Element] {
    data.withUnsafeBytes { Array($0.bindMemory(to: Element.self)) }
  }

  /// Copies `values` in. `Element` must be the tensor's own type.
  mutating func put<Element>(_ values: [Element], shape sizes: [Int]? = nil) throws {
    try resize(to: sizes, count: values.count)
    data.withUnsafeMutableBytes { target in values.withUnsafeBytes(target.copyMemory) }
  }

  /// Stores `numbers` in the tensor's own type, for which they are already quantized.
  mutating func store(_ numbers: [Float], shape sizes: [Int]? = nil) throws {
    if spec.dataType == .float32 { return try put(numbers, shape: sizes) }
    try resize(to: sizes, count: numbers.count)
    switch spec.dataType {
    case .int64: fill(with: numbers, as: Int64.self)
    case .int32: fill(with: numbers, as: Int32.self)
    case .int16: fill(with: numbers, as: Int16.self)
    case .uInt8, .bool: fill(with: numbers, as: UInt8.self)
    default: fill(with: numbers, as: Int8.self)
    }
  }

  private mutating func fill<Stored: FixedWidthInteger>(with numbers: [Float], as: Stored.Type) {
    data.withUnsafeMutableBytes { bytes in
      let target = bytes.bindMemory(to: Stored.self)
      for at in numbers.indices { target[at] = Stored(clamping: Int(numbers[at])) }
    }
  }

  private func mapIntegers<Value>(_ transform: (Int) -> Value) -> [Value] {
    data.withUnsafeBytes { bytes in
      switch spec.dataType {
      case .int64: return bytes.bindMemory(to: Int64.self).map { transform(Int($0)) }
      case .int32: return bytes.bindMemory(to: Int32.self).map { transform(Int($0)) }
      case .int16: return bytes.bindMemory(to: Int16.self).map { transform(Int($0)) }
      case .uInt8, .bool: return bytes.map { transform(Int($0)) }
      default: return bytes.bindMemory(to: Int8.self).map { transform(Int($0)) }
      }
    }
  }

  private mutating func resize(to given: [Int]?, count: Int) throws {
    let sizes = given ?? spec.shape(for: count)
    guard spec.accepts(sizes), sizes.reduce(1, *) == count else {
      throw ModelError.invalidInput(
        "Tensor '\(spec.name)' has the shape \(spec.shape); got \(count) values for \(sizes)")
    }
    shape = sizes
    data.count = count * spec.elementBytes
  }
}
