import Foundation
import TensorFlowLite

/// An output that becomes an input of the next run. That input starts as zeros.
nonisolated struct StateLink {
  let output: Int
  let input: Int
}

nonisolated extension Interpreter.Options {
  /// XNNPACK turned on, as it is in Python and on Android. The binding's own default is off.
  static var xnnpack: Self {
    var options = Self()
    options.isXNNPackEnabled = true
    return options
  }
}

/// Runs a model's primary graph, or that of a signature, once it has checked that the tensors are
/// the expected ones. A signature's tensors are found by name, the primary graph's by position.
nonisolated final class Graph {
  var inputs: [TensorData]
  private(set) var outputs: [TensorData]

  private let makeInterpreter: () throws -> Interpreter
  private let signature: String?
  private let state: [StateLink]
  private let hasVariables: Bool
  private var interpreter: Interpreter?
  private var runner: SignatureRunner?
  private var allocatedShapes: [[Int]] = []
  private var firstShapes: [[Int]] = []
  private var hasRun = false

  init(
    modelPath: String, options: Interpreter.Options, delegates: [Delegate]?,
    inputs: [TensorSpec], outputs: [TensorSpec],
    signature: String? = nil, state: [StateLink] = [], hasVariables: Bool = false
  ) throws {
    makeInterpreter = {
      try Interpreter(modelPath: modelPath, options: options, delegates: delegates)
    }
    self.inputs = inputs.map { TensorData($0) }
    self.outputs = outputs.map { TensorData($0) }
    self.signature = signature
    self.state = state
    self.hasVariables = hasVariables
    try open()
    firstShapes = allocatedShapes
    try reset()
  }

  /// Runs on what `inputs` hold, and returns `outputs`.
  func invoke() throws -> [TensorData] {
    guard let interpreter else { throw ModelError.closed }
    for link in state where hasRun { try feedBack(outputs[link.output], to: &inputs[link.input]) }
    if let runner { try invoke(runner) } else { try invoke(interpreter) }
    outputs = try outputs.indices.map { at in
      let tensor = try output(at, of: interpreter)
      try checkType(of: tensor, "output \(at)", against: outputs[at].spec)
      return TensorData(outputs[at].spec, shape: tensor.shape.dimensions, data: tensor.data)
    }
    hasRun = true
    return outputs
  }

  /// Forgets earlier runs. Only a new interpreter forgets every kind of variable.
  func reset() throws {
    guard interpreter != nil else { throw ModelError.closed }
    for link in state {
      let (zero, shape) = (inputs[link.input].spec.quantize(0), firstShapes[link.input])
      try inputs[link.input].store(Array(repeating: zero, count: shape.reduce(1, *)), shape: shape)
    }
    if hasVariables && hasRun {
      close()
      try open()
    }
    hasRun = false
  }

  func close() {
    runner = nil
    interpreter = nil
  }

  private func open() throws {
    let opened = try makeInterpreter()
    try opened.allocateTensors()
    runner = try signature.map(opened.signatureRunner)
    try checkCount("inputs", runner?.inputs.count ?? opened.inputTensorCount, inputs.count)
    try checkCount("outputs", runner?.outputs.count ?? opened.outputTensorCount, outputs.count)
    allocatedShapes = try inputs.indices.map { at in
      let tensor = try runner?.input(named: inputs[at].spec.name) ?? opened.input(at: at)
      try check(tensor, "input \(at)", against: inputs[at].spec)
      return tensor.shape.dimensions
    }
    for at in outputs.indices {
      // A dynamic output cannot be read before the first run, which then checks its type.
      guard let tensor = try? output(at, of: opened) else { continue }
      try check(tensor, "output \(at)", against: outputs[at].spec)
    }
    interpreter = opened
  }

  private func checkCount(_ kind: String, _ found: Int, _ expected: Int) throws {
    if found != expected { throw wrongModel("it has \(found) \(kind), not \(expected)") }
  }

  private func check(_ tensor: Tensor, _ label: String, against spec: TensorSpec) throws {
    let shape = tensor.shape.dimensions
    guard spec.accepts(shape) else {
      throw wrongModel(
        "\(label) is \(tensor.dataType) \(shape), not \(spec.dataType) \(spec.shape)")
    }
    try checkType(of: tensor, label, against: spec)
  }

  private func checkType(of tensor: Tensor, _ label: String, against spec: TensorSpec) throws {
    guard tensor.dataType == spec.dataType else {
      throw wrongModel("\(label) is \(tensor.dataType), not \(spec.dataType)")
    }
    let scale = tensor.quantizationParameters?.scale ?? 0
    let zeroPoint = tensor.quantizationParameters?.zeroPoint ?? 0
    guard spec.dataType == .float32 || (scale, zeroPoint) == (spec.scale, spec.zeroPoint) else {
      throw wrongModel(
        "\(label) has scale \(scale) and zero point \(zeroPoint), "
          + "not \(spec.scale) and \(spec.zeroPoint)")
    }
  }

  private func wrongModel(_ reason: String) -> ModelError {
    .wrongModel("This is not the model that the code was generated for: \(reason)")
  }

  private func invoke(_ interpreter: Interpreter) throws {
    let shapes = inputs.map(\.shape)
    if shapes != allocatedShapes {
      allocatedShapes = []  // If the allocation fails, the next run must resize again.
      for at in shapes.indices { try interpreter.resizeInput(at: at, to: Tensor.Shape(shapes[at])) }
      try interpreter.allocateTensors()
      allocatedShapes = shapes
    }
    for at in inputs.indices { try interpreter.copy(inputs[at].data, toInputAt: at) }
    try interpreter.invoke()
  }

  private func invoke(_ runner: SignatureRunner) throws {
    for (at, input) in inputs.enumerated() where input.shape != allocatedShapes[at] {
      try runner.resizeInput(named: input.spec.name, toShape: Tensor.Shape(input.shape))
      allocatedShapes[at] = input.shape
    }
    let named = inputs.map { ($0.spec.name, $0.data) }
    try runner.invoke(with: Dictionary(uniqueKeysWithValues: named))
  }

  private func output(_ at: Int, of interpreter: Interpreter) throws -> Tensor {
    try runner?.output(named: outputs[at].spec.name) ?? interpreter.output(at: at)
  }

  private func feedBack(_ output: TensorData, to input: inout TensorData) throws {
    if (output.spec.scale, output.spec.zeroPoint) == (input.spec.scale, input.spec.zeroPoint) {
      input = TensorData(input.spec, shape: output.shape, data: output.data)
    } else {
      try input.store(output.floats().map(input.spec.quantize), shape: output.shape)
    }
  }
}
