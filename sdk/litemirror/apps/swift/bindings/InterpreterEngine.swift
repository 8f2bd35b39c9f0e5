import Foundation
import TensorFlowLite

public typealias TensorDataType = Tensor.DataType

nonisolated extension Interpreter.Options {
  /// XNNPACK turned on, as it is in Python and on Android. The binding's own default is off.
  public static var xnnpack: Self {
    var options = Self()
    options.isXNNPackEnabled = true
    return options
  }
}

/// Runs a graph on the `Interpreter` of the TensorFlowLite module.
nonisolated final class InterpreterEngine: ModelEngine {
  private(set) var firstShapes: [[Int]] = []
  private let graph: GraphSpec
  private let interpreter: Interpreter
  private let runner: SignatureRunner?
  private var allocatedShapes: [[Int]] = []

  init(_ graph: GraphSpec, _ path: String, _ options: Interpreter.Options, _ delegates: [Delegate]?)
    throws
  {
    self.graph = graph
    interpreter = try Interpreter(modelPath: path, options: options, delegates: delegates)
    try interpreter.allocateTensors()
    runner = try graph.signature.map(interpreter.signatureRunner)
    try graph.checkCounts(
      inputs: runner?.inputs.count ?? interpreter.inputTensorCount,
      outputs: runner?.outputs.count ?? interpreter.outputTensorCount)
    for (at, spec) in graph.inputs.enumerated() {
      let tensor = try runner?.input(named: spec.name) ?? interpreter.input(at: at)
      try check(tensor, "input \(at)", against: spec)
      firstShapes.append(tensor.shape.dimensions)
    }
    for (at, spec) in graph.outputs.enumerated() {
      // A dynamic output cannot be read before the first run, which then checks its type.
      if let tensor = try? output(at) { try check(tensor, "output \(at)", against: spec) }
    }
    allocatedShapes = firstShapes
  }

  func run(_ inputs: [TensorData]) throws -> [TensorData] {
    if let runner { try invoke(runner, on: inputs) } else { try invoke(on: inputs) }
    return try graph.outputs.enumerated().map { at, spec in
      let tensor = try output(at)
      try checkType(of: tensor, "output \(at)", against: spec)
      return TensorData(spec, shape: tensor.shape.dimensions, data: tensor.data)
    }
  }

  private func invoke(on inputs: [TensorData]) throws {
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

  private func invoke(_ runner: SignatureRunner, on inputs: [TensorData]) throws {
    for (at, input) in inputs.enumerated() where input.shape != allocatedShapes[at] {
      try runner.resizeInput(named: input.spec.name, toShape: Tensor.Shape(input.shape))
      allocatedShapes[at] = input.shape
    }
    let named = inputs.map { ($0.spec.name, $0.data) }
    try runner.invoke(with: Dictionary(uniqueKeysWithValues: named))
  }

  private func output(_ at: Int) throws -> Tensor {
    try runner?.output(named: graph.outputs[at].name) ?? interpreter.output(at: at)
  }

  private func check(_ tensor: Tensor, _ label: String, against spec: TensorSpec) throws {
    try graph.check(label, tensor.dataType, tensor.shape.dimensions, against: spec)
    try checkType(of: tensor, label, against: spec)
  }

  private func checkType(of tensor: Tensor, _ label: String, against spec: TensorSpec) throws {
    guard tensor.dataType == spec.dataType else {
      throw graph.wrongModel("\(label) is \(tensor.dataType), not \(spec.dataType)")
    }
    let scale = tensor.quantizationParameters?.scale ?? 0
    let zeroPoint = tensor.quantizationParameters?.zeroPoint ?? 0
    guard spec.isFloat || (scale, zeroPoint) == (spec.scale, spec.zeroPoint) else {
      throw graph.wrongModel(
        "\(label) has scale \(scale) and zero point \(zeroPoint), "
          + "not \(spec.scale) and \(spec.zeroPoint)")
    }
  }
}
