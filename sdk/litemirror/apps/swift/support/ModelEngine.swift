import Foundation

/// What a binding does for a `Graph`. It checks the model against a `GraphSpec` when it is made.
nonisolated protocol ModelEngine: AnyObject {
  /// The inputs' shapes when the model was loaded.
  var firstShapes: [[Int]] { get }

  func run(_ inputs: [TensorData]) throws -> [TensorData]
}

/// The tensors that the code expects. A signature's are found by name, and others by position.
nonisolated struct GraphSpec {
  let inputs: [TensorSpec]
  let outputs: [TensorSpec]
  let signature: String?

  func checkCounts(inputs inputCount: Int, outputs outputCount: Int) throws {
    if inputCount != inputs.count {
      throw wrongModel("it has \(inputCount) inputs, not \(inputs.count)")
    }
    if outputCount != outputs.count {
      throw wrongModel("it has \(outputCount) outputs, not \(outputs.count)")
    }
  }

  func check(_ label: String, _ type: TensorDataType, _ shape: [Int], against spec: TensorSpec)
    throws
  {
    guard type == spec.dataType, spec.accepts(shape) else {
      throw wrongModel("\(label) is \(type) \(shape), not \(spec.dataType) \(spec.shape)")
    }
  }

  func wrongModel(_ reason: String) -> ModelError {
    .wrongModel("This is not the model that the code was generated for: \(reason)")
  }
}

/// The path of a model among the resources of the app, or of the module that has this code.
nonisolated func bundledModelPath(_ name: String) throws -> String {
  #if LITEMIRROR_MODULE
    let bundle = Bundle.module
  #else
    let bundle = Bundle(for: Graph.self)
  #endif
  guard let path = bundle.path(forResource: name, ofType: "tflite") else {
    throw ModelError.wrongModel("\(name).tflite is not among the resources of \(bundle.bundlePath)")
  }
  return path
}
