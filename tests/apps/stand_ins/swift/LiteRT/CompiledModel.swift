import Foundation

// These stand in for the binding's types of the same names, with a subset of their members. As
// there, buffers are in the signature's order, and a request for a missing GPU does not fail.

public enum LiteRtError: Error { case invalidArgument, runtimeFailure, fileIO, compilation }

public enum Accelerator { case none, cpu, gpu, npu }

public enum ElementType: String {
  case bool, int8, int16, int32, int64, uint8, float16, float32, float64
}

public struct Layout { public let dimensions: [Int] }

public struct TensorType {
  public let elementType: ElementType
  public let layout: Layout
}

/// What a test makes the device's GPU do.
public enum StandInGpu {
  case missing, refuses, works

  nonisolated(unsafe) public static var current = missing
}

public final class Environment {
  public enum Option { case runtimeLibraryDir(String) }

  fileprivate var hasGpu = false

  public init(options: [Option] = []) throws {}

  public func hasGpuEnvironment() -> Bool { hasGpu }
}

public final class Options {
  fileprivate var accelerators: Set<Accelerator> = []

  public init() throws {}

  public func setHardwareAccelerators(_ accelerators: Set<Accelerator>) throws {
    self.accelerators = accelerators
  }
}

public final class TensorBuffer {
  public let tensorType: TensorType?
  fileprivate var data: Data

  fileprivate init(facts: [Data]) {
    let layout = Layout(dimensions: facts[5...].map(\.number))
    tensorType = ElementType(rawValue: facts[1].text).map {
      TensorType(elementType: $0, layout: layout)
    }
    data = Data(count: facts[4].number)
  }

  public func write<T>(_ values: [T]) throws {
    let bytes = values.withUnsafeBytes { Data($0) }
    guard bytes.count <= data.count else { throw LiteRtError.invalidArgument }
    data.replaceSubrange(0..<bytes.count, with: bytes)
  }

  public func read<T>() throws -> [T] { data.withUnsafeBytes { Array($0.bindMemory(to: T.self)) } }
}

public final class CompiledModel {
  public let environment: Environment
  private let handle: Int
  private let counts: [String: Int]
  private let signatures: [String]

  public init(filePath: String, environment: Environment, options: Options? = nil) throws {
    guard let content = FileManager.default.contents(atPath: filePath) else {
      throw LiteRtError.fileIO
    }
    if options?.accelerators.contains(.gpu) == true {
      if StandInGpu.current == .refuses { throw LiteRtError.compilation }
      environment.hasGpu = StandInGpu.current == .works
    }
    self.environment = environment
    let reply = try Self.call(["open", content, "", 1, true])
    handle = reply[0].number
    counts = ["input": reply[1].number, "output": reply[2].number]
    signatures = try Self.call(["signatures", handle]).map(\.text)
  }

  public func signatureKeys() throws -> [String] {
    signatures.isEmpty ? ["<placeholder signature>"] : signatures
  }

  public func inputName(inputIndex: Int, signatureIndex: Int = 0) throws -> String {
    try keys("input", signatureIndex)[inputIndex]
  }

  public func outputName(outputIndex: Int, signatureIndex: Int = 0) throws -> String {
    try keys("output", signatureIndex)[outputIndex]
  }

  public func createInputBuffers(signatureIndex: Int = 0) throws -> [TensorBuffer] {
    try buffers("input", signatureIndex)
  }

  public func createOutputBuffers(signatureIndex: Int = 0) throws -> [TensorBuffer] {
    try buffers("output", signatureIndex)
  }

  public func run(inputs: [TensorBuffer], outputs: [TensorBuffer], signatureIndex: Int = 0) throws {
    for (key, buffer) in try zip(keys("input", signatureIndex), inputs) {
      try call("write", signatureIndex, [key, buffer.data])
    }
    try call("invoke", signatureIndex)
    for (key, buffer) in try zip(keys("output", signatureIndex), outputs) {
      let data = try call("read", signatureIndex, ["output", key])[0]
      guard data.count == buffer.data.count else { throw LiteRtError.runtimeFailure }
      buffer.data = data
    }
  }

  private func keys(_ kind: String, _ signature: Int) throws -> [String] {
    if signatures.isEmpty { return (0..<counts[kind]!).map(String.init) }
    return try call("names", signature, [kind]).map(\.text)
  }

  private func buffers(_ kind: String, _ signature: Int) throws -> [TensorBuffer] {
    try call("allocate", signature)
    return try keys(kind, signature).map {
      TensorBuffer(facts: try call("describe", signature, [kind, $0]))
    }
  }

  @discardableResult
  private func call(_ method: String, _ signature: Int, _ arguments: [Any] = []) throws -> [Data] {
    try Self.call([method, handle, signatures.isEmpty ? "" : signatures[signature]] + arguments)
  }

  private static func call(_ request: [Any]) throws -> [Data] {
    try Engine.call(request, orThrow: LiteRtError.runtimeFailure)
  }
}
