/// An output that becomes an input of the next run. That input starts as zeros.
nonisolated struct StateLink {
  let output: Int
  let input: Int
}

/// A model's primary graph, or that of a signature, with its tensors and its state.
nonisolated final class Graph {
  var inputs: [TensorData]
  private(set) var outputs: [TensorData]
  /// Nil once the graph is closed.
  private(set) var engine: (any ModelEngine)?

  private let makeEngine: () throws -> any ModelEngine
  private let state: [StateLink]
  private let hasVariables: Bool
  private var hasRun = false

  init(
    makeEngine: @escaping (GraphSpec) throws -> any ModelEngine,
    inputs: [TensorSpec], outputs: [TensorSpec],
    signature: String? = nil, state: [StateLink] = [], hasVariables: Bool = false
  ) throws {
    let spec = GraphSpec(inputs: inputs, outputs: outputs, signature: signature)
    self.makeEngine = { try makeEngine(spec) }
    self.inputs = inputs.map { TensorData($0) }
    self.outputs = outputs.map { TensorData($0) }
    self.state = state
    self.hasVariables = hasVariables
    engine = try makeEngine(spec)
    try reset()
  }

  /// Runs on what `inputs` hold, and returns `outputs`.
  func invoke() throws -> [TensorData] {
    guard let engine else { throw ModelError.closed }
    for link in state where hasRun { try feedBack(outputs[link.output], to: &inputs[link.input]) }
    outputs = try engine.run(inputs)
    hasRun = true
    return outputs
  }

  /// Forgets earlier runs. Only a new engine forgets every kind of variable.
  func reset() throws {
    guard let firstShapes = engine?.firstShapes else { throw ModelError.closed }
    for link in state {
      let (zero, shape) = (inputs[link.input].spec.quantize(0), firstShapes[link.input])
      try inputs[link.input].store(Array(repeating: zero, count: shape.reduce(1, *)), shape: shape)
    }
    if hasVariables && hasRun {
      close()
      engine = try makeEngine()
    }
    hasRun = false
  }

  func close() { engine = nil }

  private func feedBack(_ output: TensorData, to input: inout TensorData) throws {
    if (output.spec.scale, output.spec.zeroPoint) == (input.spec.scale, input.spec.zeroPoint) {
      input = TensorData(input.spec, shape: output.shape, data: output.data)
    } else {
      try input.store(output.floats().map(input.spec.quantize), shape: output.shape)
    }
  }
}
