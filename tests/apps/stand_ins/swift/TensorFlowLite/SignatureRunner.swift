import Foundation

// These stand in for the binding's types of the same names, with a subset of their members.

public enum SignatureRunnerError: Error, Equatable, Hashable {
  case invalidTensorDataType
  case failedToCreateSignatureRunner(signatureKey: String)
  case failedToGetTensor(tensorType: String, nameInSignature: String)
  case failedToResizeInputTensor(inputName: String)
  case failedToCopyDataToInputTensor
  case failedToAllocateTensors
  case failedToInvokeSignature(signatureKey: String)
  case allocateTensorsRequired
}

public final class SignatureRunner {
  public let signatureKey: String
  public let inputs: [String]
  public let outputs: [String]
  private let interpreter: Interpreter

  init(interpreter: Interpreter, signatureKey: String) throws {
    func names(_ kind: String) throws -> [String] {
      let unknown = SignatureRunnerError.failedToCreateSignatureRunner(signatureKey: signatureKey)
      let request: [Any] = ["names", interpreter.handle, signatureKey, kind]
      return try Engine.call(request, orThrow: unknown).map(\.text)
    }
    self.interpreter = interpreter
    self.signatureKey = signatureKey
    inputs = try names("input")
    outputs = try names("output")
    try call("allocate", orThrow: .failedToAllocateTensors)
  }

  public func invoke(with inputs: [String: Data]) throws {
    try call("allocate", orThrow: .failedToAllocateTensors)
    for (name, data) in inputs {
      try call("write", [name, data], orThrow: .failedToCopyDataToInputTensor)
    }
    try call("invoke", orThrow: .failedToInvokeSignature(signatureKey: signatureKey))
  }

  public func input(named name: String) throws -> Tensor {
    try tensor("input", name)
  }

  public func output(named name: String) throws -> Tensor {
    try tensor("output", name)
  }

  public func resizeInput(named name: String, toShape shape: Tensor.Shape) throws {
    try call(
      "resize", [name] + shape.dimensions, orThrow: .failedToResizeInputTensor(inputName: name))
  }

  private func call(
    _ method: String, _ arguments: [Any] = [], orThrow failure: SignatureRunnerError
  ) throws {
    try Engine.call([method, interpreter.handle, signatureKey] + arguments, orThrow: failure)
  }

  private func tensor(_ kind: String, _ name: String) throws -> Tensor {
    try Tensor(
      [interpreter.handle, signatureKey, kind, name],
      missing: SignatureRunnerError.failedToGetTensor(tensorType: kind, nameInSignature: name),
      withoutBuffer: SignatureRunnerError.allocateTensorsRequired,
      ofOtherType: SignatureRunnerError.invalidTensorDataType)
  }
}
