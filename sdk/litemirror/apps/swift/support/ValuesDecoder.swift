/// Reads a regression as value * scale + offset, with one of each or one for each value.
nonisolated struct ValuesDecoder {
  let output: Int
  let scale: [Float]
  let offset: [Float]

  func decode(_ item: DecoderItem) -> [Float] {
    item.values(output).enumerated().map { at, value in
      value * scale[at % scale.count] + offset[at % offset.count]
    }
  }
}
