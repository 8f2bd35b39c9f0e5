import Foundation

// These stand in for the binding's types of the same names, with a subset of their members.

public struct QuantizationParameters: Equatable, Hashable {
  public let scale: Float
  public let zeroPoint: Int
}

public struct Tensor: Equatable, Hashable {
  public enum DataType: Equatable, Hashable {
    case bool, uInt8, int16, int32, int64, float16, float32, float64
  }

  public struct Shape: Equatable, Hashable {
    public let dimensions: [Int]

    public init(_ dimensions: [Int]) {
      self.dimensions = dimensions
    }
  }

  public let name: String
  public let dataType: DataType
  public let shape: Shape
  public let data: Data
  public let quantizationParameters: QuantizationParameters?

  /// A copy of the tensor that `address` names for the engine.
  init(_ address: [Any], missing: Error, withoutBuffer: Error, ofOtherType: Error) throws {
    let types: [String: DataType] = [
      "bool": .bool, "uint8": .uInt8, "int16": .int16, "int32": .int32, "int64": .int64,
      "float16": .float16, "float32": .float32, "float64": .float64,
    ]
    let facts = try Engine.call(["describe"] + address, orThrow: missing)
    guard let type = types[facts[1].text] else { throw ofOtherType }
    let scale = Float(facts[2].text)!
    name = facts[0].text
    dataType = type
    shape = Shape(facts[5...].map(\.number))
    data = try Engine.call(["read"] + address, orThrow: withoutBuffer)[0]
    quantizationParameters =
      scale == 0 ? nil : QuantizationParameters(scale: scale, zeroPoint: facts[3].number)
  }
}
