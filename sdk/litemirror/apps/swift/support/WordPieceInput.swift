import Foundation

/// BERT's tokenizer. It splits a text into words and those into the longest pieces that it knows,
/// between [CLS] and [SEP], and cuts them to `maxTokens`. With a `padId`, they fill as many.
///
/// Each item of `vocabulary` is an id, a space and a piece.
nonisolated final class WordPieceInput {
  /// `all` also removes accents. `ascii` is the Task library's way, which cleans nothing up.
  enum Lowercase { case none, ascii, all }
  enum Role { case ids, mask, segmentIds }

  /// Two strings can be equal whose ids are not, so a text is handled as its code points.
  private typealias Points = [Unicode.Scalar]

  private static let longestWord = 100
  private static let ideographs: [ClosedRange<UInt32>] = [
    0x3400...0x4DBF, 0x4E00...0x9FFF, 0xF900...0xFAFF, 0x20000...0x2A6DF, 0x2A700...0x2B81F,
    0x2B920...0x2CEAF, 0x2F800...0x2FA1F,
  ]

  private let lowercase: Lowercase
  private let maxTokens: Int
  private let padId: Int?
  private var ids: [Points: Int] = [:]
  private var specialWords: [Points] = []

  init(vocabulary: [String], lowercase: Lowercase, maxTokens: Int, padId: Int?) {
    self.lowercase = lowercase
    self.maxTokens = maxTokens
    self.padId = padId
    for item in vocabulary {
      let digits = item.unicodeScalars.prefix { $0 != " " }
      ids[Points(item.unicodeScalars.dropFirst(digits.count + 1))] = Int(String(digits))
    }
    let special = lowercase == .ascii ? [] : ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    specialWords = special.map { Points($0.unicodeScalars) }.filter { ids[$0] != nil }
  }

  /// The ids, with no padding.
  func tokenize(_ text: String) -> [Int] {
    var tokens: [Int] = []
    var rest = Points(text.unicodeScalars)[...]
    while !rest.isEmpty && tokens.count < maxTokens {
      let end = rest.indices.first { specialWord(startOf: rest[$0...]) != nil } ?? rest.endIndex
      tokens += words(normalized(Points(rest[..<end]))).prefix(maxTokens).flatMap(pieces)
      guard let special = specialWord(startOf: rest[end...]), let id = ids[special] else { break }
      tokens.append(id)
      rest = rest[(end + special.count)...]
    }
    return [id("[CLS]")] + tokens.prefix(maxTokens - 2) + [id("[SEP]")]
  }

  func write(_ tokens: [Int], as role: Role, to tensor: inout TensorData) throws {
    var values = tokens.map { role == .ids ? $0 : role == .mask ? 1 : 0 }
    if let padId {
      values += repeatElement(role == .ids ? padId : 0, count: maxTokens - tokens.count)
    }
    let batch = Array(repeating: 1, count: tensor.spec.shape.count - 1)
    try tensor.store(values.map { Float($0) }, shape: batch + [values.count])
  }

  private func id(_ word: String) -> Int { ids[Points(word.unicodeScalars)] ?? 0 }

  private func specialWord(startOf text: ArraySlice<Unicode.Scalar>) -> Points? {
    text.first == "[" ? specialWords.first { text.starts(with: $0) } : nil
  }

  private func normalized(_ points: Points) -> Points {
    if lowercase == .ascii { return points.flatMap { $0.isASCII ? lowered($0) : [$0] } }
    let clean = points.filter { !isControl($0) }
    if lowercase == .none { return clean }
    return text(clean).decomposedStringWithCanonicalMapping.unicodeScalars
      .filter { $0.properties.generalCategory != .nonspacingMark }
      .flatMap(lowered)
  }

  /// Each letter is lowered alone, so a final sigma is no special case.
  private func lowered(_ point: Unicode.Scalar) -> Points {
    Points(point.properties.lowercaseMapping.unicodeScalars)
  }

  /// Spaces separate words. Each punctuation mark and each Chinese character is a word.
  private func words(_ points: Points) -> [Points] {
    var words: [Points] = [[]]
    for point in points {
      if isSpace(point) {
        words.append([])
      } else if isPunctuation(point) || Self.ideographs.contains(where: { $0 ~= point.value }) {
        words += [[point], []]
      } else {
        words[words.count - 1].append(point)
      }
    }
    return words.filter { !$0.isEmpty }
  }

  /// A word of which any part is unknown is unknown as a whole.
  private func pieces(_ word: Points) -> [Int] {
    let length = lowercase == .ascii ? text(word).utf8.count : word.count
    guard length <= Self.longestWord else { return [id("[UNK]")] }
    var pieces: [Int] = []
    var start = 0
    while start < word.count {
      let prefix: Points = start == 0 ? [] : ["#", "#"]
      let idUpTo = { [ids, start] (end: Int) in ids[prefix + word[start..<end]] }
      let end = (start + 1...word.count).last { idUpTo($0) != nil }
      guard let end, let piece = idUpTo(end) else { return [id("[UNK]")] }
      pieces.append(piece)
      start = end
    }
    return pieces
  }

  private func isSpace(_ point: Unicode.Scalar) -> Bool {
    if lowercase == .ascii { return " \t\n\r\u{c}".unicodeScalars.contains(point) }
    return point.properties.isWhitespace
  }

  private func isControl(_ point: Unicode.Scalar) -> Bool {
    switch point.properties.generalCategory {
    case .control, .format, .privateUse: return !["\t", "\n", "\r"].contains(point)
    default: return point == "\u{fffd}"
    }
  }

  private func isPunctuation(_ point: Unicode.Scalar) -> Bool {
    let character = Character(point)
    return character.isPunctuation || (character.isASCII && character.isSymbol)
  }

  private func text(_ points: Points) -> String { String(String.UnicodeScalarView(points)) }
}
