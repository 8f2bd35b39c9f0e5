// The loops here treat each element alike, so that the compiler vectorizes them. No sum reaches
// 2^31, so the operators that do not check for overflow are safe.

/// 0xRRGGBB.
public typealias Pixel = Int32

nonisolated func rgb(_ red: Int32, _ green: Int32, _ blue: Int32) -> Pixel {
  red << 16 | green << 8 | blue
}

/// Channel 0, 1 or 2 of a pixel: its red, green or blue.
nonisolated func channelOf(_ pixel: Pixel, _ channel: Int) -> Int32 {
  (pixel &>> (16 &- 8 &* channel)) & 0xFF
}

/// The pixel with its luma in all three channels.
nonisolated func grey(_ pixel: Pixel) -> Pixel {
  let (red, green, blue) = (channelOf(pixel, 0), channelOf(pixel, 1), channelOf(pixel, 2))
  let sum = 19595 &* red &+ 38470 &* green &+ 7471 &* blue
  return ((sum &+ 32768) >> 16) &* 0x010101
}

nonisolated func turnPixelsGrey(_ pixels: inout [Pixel]) {
  for at in pixels.indices { pixels[at] = grey(pixels[at]) }
}

nonisolated func nearest(_ value: Double) -> Int { Int((value + 0.5).rounded(.down)) }

/// The four pixels around each of some points, and the points' places among them in 2048ths.
nonisolated struct Neighbours {
  /// Top left, top right, bottom left and bottom right.
  var corners: [[Pixel]]
  var across: [Int32]
  var down: [Int32]

  init(count: Int) {
    across = Array(repeating: 0, count: count)
    down = across
    corners = Array(repeating: across, count: 4)
  }

  func blend(into pixels: inout [Pixel]) {
    let (topLeft, topRight) = (corners[0], corners[1])
    let (bottomLeft, bottomRight) = (corners[2], corners[3])
    for at in pixels.indices {
      @inline(__always) func level(_ channel: Int) -> Int32 {
        let top = mix(topLeft[at], topRight[at], channel, across[at])
        let bottom = mix(bottomLeft[at], bottomRight[at], channel, across[at])
        return (top << 11 &+ (bottom &- top) &* down[at] &+ 1 << 21) >> 22
      }
      pixels[at] = rgb(level(0), level(1), level(2))
    }
  }

  private func mix(_ left: Pixel, _ right: Pixel, _ channel: Int, _ share: Int32) -> Int32 {
    let first = channelOf(left, channel)
    return first << 11 &+ (channelOf(right, channel) &- first) &* share
  }
}
