/// Reads a heatmap for each keypoint, which lies at its peak. `offsetsOutput` moves it by some
/// pixels: its channels are all points' y, and then their x.
nonisolated struct HeatmapsDecoder {
  let output: Int
  var offsetsOutput: Int?
  let channelsFirst: Bool
  let activation: Activation

  func decode(_ item: DecoderItem) -> [Keypoint] {
    func grid(_ at: Int) -> OutputGrid {
      OutputGrid(item.values(at), shape: item.shape(at), channelsFirst: channelsFirst)
    }
    let (maps, offsets, placement) = (grid(output), offsetsOutput.map(grid), item.placement)
    return (0..<maps.channels).map { point in
      let cell = maps.peak(point)
      func pixels(_ index: Int, _ cells: Int, _ side: Int, _ offsetChannel: Int) -> Double {
        guard let offsets else { return Double(index * side) / Double(cells) }
        let offset = Double(offsets[cell, offsetChannel])
        return Double(index * (side - 1)) / Double(max(cells - 1, 1)) + offset
      }
      let peak = Double(maps[cell, point])
      return placement.keypoint(
        x: pixels(cell % maps.columns, maps.columns, placement.width, maps.channels + point),
        y: pixels(cell / maps.columns, maps.rows, placement.height, point),
        score: activation == .sigmoid ? sigmoidOf(peak) : peak)
    }
  }
}
