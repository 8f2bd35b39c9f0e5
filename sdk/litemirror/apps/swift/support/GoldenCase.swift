import Foundation
import XCTest

@testable import App

/// The resources that litemirror recorded: `tensors` is the golden folder, and `cases` has the
/// sources and the answers. The files go by the tensors' positions, which are given if a signature
/// leaves some tensors out.
final class GoldenFolder {
  let tensors: String
  let cases: String
  let inputPositions: [Int]?
  let outputPositions: [Int]?
  /// Where the app's tensors are written for `litemirror verify`.
  let dumps: URL

  init(
    tensors: String, cases: String, inputPositions: [Int]? = nil, outputPositions: [Int]? = nil,
    dumpSubfolder: String = ""
  ) {
    self.tensors = tensors
    self.cases = cases
    self.inputPositions = inputPositions
    self.outputPositions = outputPositions
    let chosen = ProcessInfo.processInfo.environment["LITEMIRROR_DUMPS"]
    let root = URL(fileURLWithPath: chosen ?? NSTemporaryDirectory() + "dumps")
    dumps = root.appendingPathComponent(dumpSubfolder)
  }

  /// A file among the test's resources.
  func resource(_ path: String) throws -> URL {
    #if LITEMIRROR_MODULE
      let folder = Bundle.module.url(forResource: "Recorded", withExtension: nil)
    #else
      let folder = Bundle(for: Self.self).resourceURL
    #endif
    return try XCTUnwrap(folder).appendingPathComponent(path)
  }
}

/// One recorded run of `graph`, or in a second stage, its run on one `crop` of that case.
struct GoldenCase {
  let folder: GoldenFolder
  let number: Int
  let graph: Graph
  var crop: Int?

  private var prefix: String { "case\(number)_" + (crop.map { "crop\($0)_" } ?? "") }

  /// What was recorded for `input`: RGBA pixels, samples, UTF-8 text or the tensor's values.
  func source(input: Int) throws -> Data { try recorded("source\(input).bin") }

  func values<Element>(input: Int) throws -> [Element] {
    try source(input: input).withUnsafeBytes { Array($0.bindMemory(to: Element.self)) }
  }

  func text(input: Int) throws -> String {
    String(decoding: try source(input: input), as: UTF8.self)
  }

  func recorded(_ name: String) throws -> Data {
    try Data(contentsOf: folder.resource("\(folder.cases)/\(prefix)\(name)"))
  }

  /// The golden folder's tolerances, by their names.
  func tolerances() throws -> [String: Double] {
    let lines = String(decoding: try recorded("tolerances.txt"), as: UTF8.self)
    return lines.split(whereSeparator: \.isNewline).reduce(into: [:]) { tolerances, line in
      let words = line.split(separator: " ")
      tolerances[String(words[0])] = Double(words[1])
    }
  }

  /// Calls `run`, and then dumps the tensors, even if it threw.
  @discardableResult
  func dumping<Answer>(_ run: () throws -> Answer) throws -> Answer {
    let answer = Result(catching: run)
    try FileManager.default.createDirectory(at: folder.dumps, withIntermediateDirectories: true)
    for (kind, tensors) in [("input", graph.inputs), ("output", graph.outputs)] {
      for (at, tensor) in tensors.enumerated() {
        try tensor.data.write(to: folder.dumps.appendingPathComponent(file(kind, at)))
      }
    }
    return try answer.get()
  }

  /// The prepared inputs must have exactly the golden bytes.
  func checkInputs(positions: [Int]) throws {
    for at in positions where try graph.inputs[at].data != golden("input", at) {
      fail("input \(at) has other bytes")
    }
  }

  func checkCameraInput(position: Int) throws {
    let isSame = try graph.inputs[position].data == recorded("camera_input.bin")
    if !isSame { fail("input \(position) has other bytes for a rotated YUV frame") }
  }

  /// Features in floats may differ by their rounding, since logarithms and sines do.
  func checkFeatures(position: Int) throws {
    let found = graph.inputs[position]
    let data = try golden("input", position)
    let expected = stored(TensorData(found.spec, shape: found.shape, data: data))
    let difference = differences(stored(found), expected).max() ?? 0
    let tolerance = 1e-6 * expected.reduce(0) { max($0, abs($1)) } + 1e-9
    if difference > tolerance { fail("input \(position) is off by \(difference)") }
  }

  /// Kernels round differently on each device, so the tolerances were measured.
  func checkOutputs() throws {
    let tolerances = try tolerances()
    for (at, expected) in try goldenOutputs().enumerated() {
      let errors = differences(stored(graph.outputs[at]), stored(expected))
      checkGap("output \(at)", errors.max() ?? 0, tolerances["largest\(at)"])
      let typical = rootMeanSquare(errors)
      checkGap("a typical value of output \(at)", typical, tolerances["typical\(at)"])
    }
  }

  /// A measure that has no tolerance is not judged.
  func checkGap(_ what: @autoclosure () -> String, _ size: Double, _ tolerance: Double?) {
    guard let tolerance, !(size <= tolerance) else { return }
    fail("\(what()) is off by \(size); its tolerance is \(tolerance)")
  }

  func goldenOutputs() throws -> [TensorData] {
    try graph.outputs.enumerated().map { at, output in
      let data = try golden("output", at)
      let count = data.count / output.spec.elementBytes
      let shape = data.count == output.data.count ? output.shape : output.spec.shape(for: count)
      return TensorData(output.spec, shape: shape, data: data)
    }
  }

  func fail(_ difference: String) {
    let advice = "For the cause, run: litemirror verify \(folder.tensors) \(folder.dumps.path)"
    let place = "Case \(number)" + (crop.map { ", crop \($0)" } ?? "")
    XCTFail("\(place): \(difference). \(advice)")
  }

  private func file(_ kind: String, _ at: Int) -> String {
    let positions = kind == "input" ? folder.inputPositions : folder.outputPositions
    let position = crop == nil ? positions?[at] ?? at : at
    return "\(prefix)\(kind)\(position).bin"
  }

  private func golden(_ kind: String, _ at: Int) throws -> Data {
    try Data(contentsOf: folder.resource("\(folder.tensors)/\(file(kind, at))"))
  }

  /// In the tensor's own units. NaN equals only NaN.
  private func differences(_ found: [Double], _ expected: [Double]) -> [Double] {
    guard found.count == expected.count else { return [.infinity] }
    return zip(found, expected).map { a, b in
      if a == b || (a.isNaN && b.isNaN) { return 0 }
      return (a - b).isNaN ? .infinity : abs(a - b)
    }
  }

  private func stored(_ tensor: TensorData) -> [Double] {
    tensor.spec.isFloat ? tensor.floats().map { Double($0) } : tensor.integers().map { Double($0) }
  }
}

func rootMeanSquare(_ values: [Double]) -> Double {
  (values.reduce(0) { $0 + $1 * $1 } / Double(max(values.count, 1))).squareRoot()
}
