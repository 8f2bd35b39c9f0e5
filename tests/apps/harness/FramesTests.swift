import Foundation
import XCTest

@testable import com_example_in

/// Prepares each frame that random_frames.py describes, and dumps its tensor and its placement.
final class FramesTests: XCTestCase {
  func testPreparesEachFrame() throws {
    let folder = GoldenFolder(tensors: "", cases: "", dumpSubfolder: "frames")
    try FileManager.default.createDirectory(at: folder.dumps, withIntermediateDirectories: true)
    let list = try String(contentsOf: folder.resource("frames/list.txt"), encoding: .utf8)
    var input: ImageInput!
    for (number, line) in list.split(separator: "\n").enumerated() {
      let entry = try Entry(line, data: Data(contentsOf: folder.resource("frames/\(number).bin")))
      if entry.flag("is_new") { input = ImageInput(entry.recipe) }
      var tensor = TensorData(entry.spec)
      try input.write(entry.frame(), to: &tensor)
      try tensor.data.write(to: folder.dumps.appendingPathComponent("\(number).bin"))
      let map = input.placement.toPhoto
      let matrix = [map.xx, map.xy, map.dx, map.yx, map.yy, map.dy]
      let numbers = matrix + tensor.shape.map { Double($0) }
      let text = numbers.map { "\($0)" }.joined(separator: " ")
      try Data(text.utf8).write(to: folder.dumps.appendingPathComponent("\(number).txt"))
    }
  }
}

private struct Entry {
  private var fields: [String: String] = [:]
  private let data: Data

  init(_ line: Substring, data: Data) {
    self.data = data
    for field in line.split(separator: " ").map({ $0.components(separatedBy: "=") }) {
      fields[field[0]] = field[1]
    }
  }

  func text(_ key: String) -> String { fields[key]! }
  func int(_ key: String) -> Int { Int(text(key))! }
  func flag(_ key: String) -> Bool { text(key) == "True" }
  func numbers(_ key: String) -> [Double] {
    text(key).split(separator: ",").compactMap { Double($0) }
  }

  func choice<Value>(_ key: String, _ values: [Value]) -> Value {
    values.first { "\($0)".lowercased() == text(key) }!
  }

  var recipe: ImageRecipe {
    ImageRecipe(
      width: Int(text("tensor_width")), height: Int(text("tensor_height")), layout: text("layout"),
      color: choice("color", [.rgb, .bgr, .grayscale, .rgba]),
      resize: choice("resize", [.stretch, .crop, .pad]),
      filter: choice("filter", [.bilinear, .nearest, .bicubic]),
      antialias: flag("antialias"), padColor: Pixel(int("pad_color")),
      mean: numbers("mean").map { Float($0) }, std: numbers("std").map { Float($0) },
      cropFraction: Double(text("crop_fraction")),
      align: text("align") == "top_left" ? .topLeft : .center, transposed: flag("transposed"),
      warp: flag("warp"))
  }

  var spec: TensorSpec {
    TensorSpec(
      name: "x", dataType: choice("type", [.float32, .uInt8, .int16, .int32]),
      shape: numbers("shape").map { Int($0) }, scale: Float(text("scale"))!,
      zeroPoint: int("zero_point"))
  }

  func frame() throws -> any Frame {
    let crops = numbers("crops")
    return try stride(from: 0, to: crops.count, by: 5).reduce(camera() as any Frame) { source, at in
      try Crop(
        source, centerX: crops[at], centerY: crops[at + 1],
        width: crops[at + 2], height: crops[at + 3], angle: crops[at + 4])
    }
  }

  private func camera() throws -> CameraFrame {
    func plane(_ start: String) -> Data { data.dropFirst(int(start)) }
    let (width, height, stride) = (int("width"), int("height"), int("stride"))
    let (rotation, mirrored) = (int("rotation"), flag("mirrored"))
    let packed = ["rgba": CameraFrame.rgba, "bgra": CameraFrame.bgra, "argb": CameraFrame.argb]
    if let make = packed[text("format")] {
      return try make(plane("start"), width, height, stride, rotation, mirrored)
    }
    return try .yuv420(
      y: plane("start"), u: plane("u_start"), v: plane("v_start"), width: width, height: height,
      yRowStride: stride, uvRowStride: int("uv_stride"), uvPixelStride: int("uv_pixel_stride"),
      videoRange: flag("video_range"), rotation: rotation, mirrored: mirrored,
      matrix: choice("matrix", [.bt601, .bt709]))
  }
}
