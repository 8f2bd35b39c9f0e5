/// Reads a line of text by CTC: it takes each step's best class, merges repeats, and then drops the
/// `blank`. A class that the `alphabet` lacks is written as its number, such as "<7>".
nonisolated struct TextDecoder {
  enum Blank { case first, last }

  let output: Int
  let blank: Blank
  var alphabet: [String] = []

  func decode(_ item: DecoderItem) -> String {
    let (scores, classes) = (item.outputs[output].floats(), item.shape(output).last ?? 1)
    let best = stride(from: 0, to: scores.count, by: classes).map {
      scores.argmax(start: $0, count: classes, stride: 1)
    }
    let merged = best.indices.filter { $0 == 0 || best[$0] != best[$0 - 1] }.map { best[$0] }
    let symbols = merged.map { blank == .first ? $0 - 1 : $0 }.filter((0..<classes - 1).contains)
    return symbols.map { $0 < alphabet.count ? alphabet[$0] : "<\($0)>" }.joined()
  }
}
