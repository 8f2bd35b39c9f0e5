import Foundation

/// Reads a picture. A level is (value - mean) / std, rounded and clipped.
nonisolated struct ImageDecoder {
  let output: Int
  let channelsFirst: Bool
  let mean: [Float]
  let std: [Float]

  func decode(_ item: DecoderItem) -> Picture {
    let (values, shape) = (item.values(output), item.shape(output))
    let (height, width, channels) =
      channelsFirst ? (shape[1], shape[2], shape[0]) : (shape[0], shape[1], shape[2])
    let (pixelStride, channelStride) = channelsFirst ? (1, width * height) : (channels, 1)

    var bytes = [UInt8](repeating: 255, count: 4 * width * height)
    for target in 0..<max(channels, 3) {
      let channel = target % channels
      let (mean, std) = (mean[channel % mean.count], std[channel % std.count])
      for pixel in 0..<width * height {
        let level = (values[pixel * pixelStride + channel * channelStride] - mean) / std
        bytes[4 * pixel + target] = UInt8(clamping: wholePart(level + 0.5))
      }
    }
    return Picture(width: width, height: height, pixels: Data(bytes))
  }
}
