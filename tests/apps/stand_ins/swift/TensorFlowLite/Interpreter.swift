import Foundation

// These stand in for the binding's types of the same names, with a subset of their members.

public protocol Delegate: AnyObject {}

public enum InterpreterError: Error, Equatable, Hashable {
  case invalidTensorIndex(index: Int, maxIndex: Int)
  case invalidTensorDataType
  case failedToLoadModel
  case failedToCreateInterpreter
  case failedToResizeInputTensor(index: Int)
  case failedToCopyDataToInputTensor
  case failedToAllocateTensors
  case allocateTensorsRequired
  case invokeInterpreterRequired
}

public final class Interpreter {
  public struct Options: Equatable, Hashable {
    public var threadCount: Int? = nil
    public var isXNNPackEnabled: Bool = false

    public init() {}
  }

  public let inputTensorCount: Int
  public let outputTensorCount: Int
  let handle: Int

  public init(modelPath: String, options: Options? = nil, delegates: [Delegate]? = nil) throws {
    guard let content = FileManager.default.contents(atPath: modelPath) else {
      throw InterpreterError.failedToLoadModel
    }
    let options = options ?? Options()
    let reply = try Engine.call(
      ["open", content, "swift", options.threadCount ?? 1, options.isXNNPackEnabled],
      orThrow: InterpreterError.failedToCreateInterpreter)
    handle = reply[0].number
    inputTensorCount = reply[1].number
    outputTensorCount = reply[2].number
  }

  deinit {
    try? call("close", orThrow: .failedToCreateInterpreter)
  }

  public func invoke() throws {
    try call("invoke", orThrow: .allocateTensorsRequired)
  }

  public func input(at index: Int) throws -> Tensor {
    try tensor("input", index, of: inputTensorCount, withoutBuffer: .allocateTensorsRequired)
  }

  public func output(at index: Int) throws -> Tensor {
    try tensor("output", index, of: outputTensorCount, withoutBuffer: .invokeInterpreterRequired)
  }

  public func resizeInput(at index: Int, to shape: Tensor.Shape) throws {
    try call(
      "resize", [index] + shape.dimensions, orThrow: .failedToResizeInputTensor(index: index))
  }

  @discardableResult
  public func copy(_ data: Data, toInputAt index: Int) throws -> Tensor {
    try call("write", [index, data], orThrow: .failedToCopyDataToInputTensor)
    return try input(at: index)
  }

  public func allocateTensors() throws {
    try call("allocate", orThrow: .failedToAllocateTensors)
  }

  public func signatureRunner(with key: String) throws -> SignatureRunner {
    try SignatureRunner(interpreter: self, signatureKey: key)
  }

  private func call(_ method: String, _ arguments: [Any] = [], orThrow failure: InterpreterError)
    throws
  {
    try Engine.call([method, handle, ""] + arguments, orThrow: failure)
  }

  private func tensor(_ kind: String, _ index: Int, of count: Int, withoutBuffer: InterpreterError)
    throws -> Tensor
  {
    try Tensor(
      [handle, "", kind, index],
      missing: InterpreterError.invalidTensorIndex(index: index, maxIndex: count - 1),
      withoutBuffer: withoutBuffer,
      ofOtherType: InterpreterError.invalidTensorDataType)
  }
}
