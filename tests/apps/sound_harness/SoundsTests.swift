import Foundation
import XCTest

@testable import App

/// Feeds generated classes as a microphone does, and dumps what they hear. It also tokenizes.
final class SoundsTests: XCTestCase {
  private let folder = GoldenFolder(tensors: "", cases: "", dumpSubfolder: "heard")

  func testDumpsWhatIsHeard() throws {
    let data = try Data(contentsOf: folder.resource("sound.pcm"))
    let pcm = data.withUnsafeBytes { Array($0.bindMemory(to: Int16.self)) }
    let floats = pcm.map { Float($0) / 32768 }

    let overlapping = try Overlapping(modelPath: path("Overlapping"))
    _ = try overlapping.listen(floats.prefix(777))
    _ = try overlapping.stopListening()
    var heard = try inChunks(pcm, { try overlapping.listen($0) }, { try overlapping.listen($0) })
    try dumpRaw("Overlapping", heard + overlapping.stopListening())

    let gapped = try Gapped(modelPath: path("Gapped"))
    heard = try inChunks(pcm, { try gapped.listen($0) }, { try gapped.listen($0) })
    try dumpRaw("Gapped", heard + gapped.stopListening())

    let unbounded = try Unbounded(modelPath: path("Unbounded"))
    heard = try unbounded.listen(floats.prefix(100)) + unbounded.listen(pcm.prefix(0))
    heard += try pcm.withUnsafeBufferPointer { try unbounded.listen($0.prefix(50)) }
    try dumpRaw("Unbounded", heard + unbounded.stopListening())

    let keywords = try Keywords(modelPath: path("Keywords"))
    var words = try inChunks(pcm, { try keywords.listen($0) }, { try keywords.listen($0) })
    words += try keywords.stopListening()
    try dump("Keywords", words.map { "\($0.start) \($0.answer[0].label ?? "")" })

    let texts = try text("texts.txt").unicodeScalars
      .split(separator: "\u{1e}", omittingEmptySubsequences: false).map { String($0) }
    let cases: [String: WordPieceInput.Lowercase] = ["none": .none, "ascii": .ascii, "all": .all]
    for line in try text("tokenizers.txt").split(separator: "\n") {
      let fields = line.split(separator: " ")
      let input = WordPieceInput(
        vocabulary: tableItems(try text("\(fields[0]).words")),
        lowercase: try XCTUnwrap(cases[String(fields[1])]), maxTokens: 64, padId: nil)
      let rows = texts.map { input.tokenize($0).map(String.init).joined(separator: " ") }
      try dump(String(fields[0]), rows)
    }
  }

  /// Chunks of many lengths, in turns as 16-bit and as floats.
  private func inChunks<Answer>(
    _ pcm: [Int16], _ asShorts: (ArraySlice<Int16>) throws -> [Answer],
    _ asFloats: ([Float]) throws -> [Answer]
  ) throws -> [Answer] {
    let lengths = [1, 0, 333, 4096, 17, 20000, 160]
    var (answers, rest, turn) = ([Answer](), pcm[...], 0)
    while !rest.isEmpty {
      let chunk = rest.prefix(lengths[turn % lengths.count])
      answers += try turn % 2 == 0 ? asShorts(chunk) : asFloats(chunk.map { Float($0) / 32768 })
      (rest, turn) = (rest.dropFirst(chunk.count), turn + 1)
    }
    return answers
  }

  private func path(_ model: String) throws -> String {
    try folder.resource("\(model).tflite").path
  }

  private func text(_ file: String) throws -> String {
    String(decoding: try Data(contentsOf: folder.resource(file)), as: UTF8.self)
  }

  private func dumpRaw(_ name: String, _ heard: [Timed<[TensorData]>]) throws {
    let rows = heard.map { [$0.start.description] + $0.answer[0].floats().map(\.description) }
    try dump(name, rows.map { $0.joined(separator: " ") })
  }

  private func dump(_ name: String, _ lines: [String]) throws {
    try FileManager.default.createDirectory(at: folder.dumps, withIntermediateDirectories: true)
    let data = Data(lines.joined(separator: "\n").utf8)
    try data.write(to: folder.dumps.appendingPathComponent(name))
  }
}
