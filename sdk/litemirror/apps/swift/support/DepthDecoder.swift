/// Reads a depth model's grid, whose numbers stay the model's own.
nonisolated struct DepthDecoder {
  let output: Int

  func decode(_ item: DecoderItem) -> DepthResult {
    let grid = OutputGrid(item.values(output), shape: item.shape(output).filter { $0 > 1 } + [1])
    let toGrid = item.placement.toGrid(columns: grid.columns, rows: grid.rows)
    let (width, height) = (item.placement.photoWidth, item.placement.photoHeight)
    let makeDepth = madeOnce {
      (0..<width * height).map { at in
        let (x, y) = (Double(at % width) + 0.5, Double(at / width) + 0.5)
        return Float(grid.sample(toGrid.x(x, y), toGrid.y(x, y)))
      }
    }
    return DepthResult(width: width, height: height, makeDepth: makeDepth)
  }
}
