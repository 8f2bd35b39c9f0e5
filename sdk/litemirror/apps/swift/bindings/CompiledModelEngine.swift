import Foundation
import LiteRT

nonisolated public enum TensorDataType: Sendable {
  case bool, uInt8, int8, int16, int32, int64, float32

  fileprivate init?(_ type: LiteRT.ElementType) {
    let types: [LiteRT.ElementType: Self] = [
      .bool: .bool, .uint8: .uInt8, .int8: .int8, .int16: .int16, .int32: .int32, .int64: .int64,
      .float32: .float32,
    ]
    guard let known = types[type] else { return nil }
    self = known
  }
}

nonisolated extension Graph {
  var usesGpu: Bool { (engine as? CompiledModelEngine)?.usesGpu ?? false }
}

/// Runs a graph on LiteRT's `CompiledModel`, which does not tell a tensor's quantization, and whose
/// buffers keep the file's sizes.
nonisolated final class CompiledModelEngine: ModelEngine {
  let usesGpu: Bool
  private let graph: GraphSpec
  private let model: CompiledModel
  private let signature: Int
  /// Where each of the graph's tensors is among the buffers, which are in the signature's order.
  private var inputPlaces: [Int] = []
  private var outputPlaces: [Int] = []
  private let inputBuffers: [TensorBuffer]
  private let outputBuffers: [TensorBuffer]

  init(_ graph: GraphSpec, _ path: String, _ preferGpu: Bool) throws {
    self.graph = graph
    // Without a GPU, the binding may load the model all the same, and run it on the CPU.
    let onGpu = preferGpu ? try? Self.compile(path, for: [.gpu, .cpu]) : nil
    usesGpu = onGpu?.environment.hasGpuEnvironment() ?? false
    model = try onGpu ?? Self.compile(path, for: [.cpu])
    signature = try Self.places(of: [graph.signature], among: model.signatureKeys(), graph)[0]
    inputBuffers = try model.createInputBuffers(signatureIndex: signature)
    outputBuffers = try model.createOutputBuffers(signatureIndex: signature)

    try graph.checkCounts(inputs: inputBuffers.count, outputs: outputBuffers.count)
    inputPlaces = try places(of: graph.inputs, name: model.inputName)
    outputPlaces = try places(of: graph.outputs, name: model.outputName)
    try check("input", inputPlaces.map { inputBuffers[$0] }, against: graph.inputs)
    try check("output", outputPlaces.map { outputBuffers[$0] }, against: graph.outputs)
  }

  var firstShapes: [[Int]] { graph.inputs.map(\.shape) }

  func run(_ inputs: [TensorData]) throws -> [TensorData] {
    for (input, place) in zip(inputs, inputPlaces) {
      try inputBuffers[place].write([UInt8](input.data))
    }
    try model.run(inputs: inputBuffers, outputs: outputBuffers, signatureIndex: signature)
    return try zip(graph.outputs, outputPlaces).map { spec, place in
      let bytes: [UInt8] = try outputBuffers[place].read()
      let count = spec.shape.reduce(1, *) * spec.elementBytes
      return TensorData(spec, shape: spec.shape, data: Data(bytes.prefix(count)))
    }
  }

  private static func compile(_ path: String, for accelerators: Set<LiteRT.Accelerator>) throws
    -> CompiledModel
  {
    let options = try LiteRT.Options()
    try options.setHardwareAccelerators(accelerators)
    // The Metal accelerator is a library of its own, which the app may have among its frameworks.
    let frameworks = Bundle.main.privateFrameworksPath ?? ""
    let environment = try LiteRT.Environment(options: [.runtimeLibraryDir(frameworks)])
    return try CompiledModel(filePath: path, environment: environment, options: options)
  }

  private func places(of specs: [TensorSpec], name: (Int, Int) throws -> String) throws -> [Int] {
    let wanted = specs.map { graph.signature == nil ? nil : $0.name }
    return try Self.places(of: wanted, among: specs.indices.map { try name($0, signature) }, graph)
  }

  /// What has no name keeps its position.
  private static func places(of wanted: [String?], among names: [String], _ graph: GraphSpec) throws
    -> [Int]
  {
    try wanted.enumerated().map { at, name in
      guard let name else { return at }
      guard let place = names.firstIndex(of: name) else {
        throw graph.wrongModel("it has no '\(name)' among \(names)")
      }
      return place
    }
  }

  private func check(_ kind: String, _ buffers: [TensorBuffer], against specs: [TensorSpec]) throws
  {
    for at in specs.indices {
      guard let found = buffers[at].tensorType, let type = TensorDataType(found.elementType)
      else { throw graph.wrongModel("\(kind) \(at) is not \(specs[at].dataType)") }
      try graph.check("\(kind) \(at)", type, found.layout.dimensions, against: specs[at])
    }
  }
}
