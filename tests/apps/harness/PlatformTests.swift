import CoreVideo
import Foundation
import XCTest

@testable import com_example_in

/// Uses the adapters and the settings, and dumps what comes back.
final class PlatformTests: XCTestCase {
  private let folder = GoldenFolder(tensors: "", cases: "", dumpSubfolder: "platform")

  private func dump(_ name: String, _ text: String) throws {
    try FileManager.default.createDirectory(at: folder.dumps, withIntermediateDirectories: true)
    try Data(text.utf8).write(to: folder.dumps.appendingPathComponent(name))
  }

  private func dump(_ name: String, _ rows: [[Double]]) throws {
    try dump(name, rows.map { $0.map { "\($0)" }.joined(separator: " ") }.joined(separator: "\n"))
  }

  func testDumpsWhatItGets() throws {
    let black = try CameraFrame.rgba(Data(count: 4 * 75 * 50), width: 75, height: 50)
    try dumpSettings(black)
    try dumpPreviews()
    try dumpColors()
    let found = DispatchQueue(label: "camera").sync { try? YoloV5().run(black) }
    try dump("threads", found == nil ? "failed" : "fine")
  }

  private func dumpSettings(_ black: CameraFrame) throws {
    let yolo = try YoloV5()
    (yolo.minScore, yolo.maxOverlap, yolo.maxResults) = (0.6, 0.1, 40)
    try dump("tuned", yolo.run(black).map { [Double($0.index), $0.score] })
    let (heads, many) = try (Heads(), ManyLabels())
    (heads.maxResults, many.maxResults) = (3, 3)
    try dump("best", heads.run(black).map { [Double($0.index), $0.score] })
    let scores: [Float] = (0..<20000).map { $0 == 7 ? 1 : 0 }
    try dump("ties", many.run(scores).map { [Double($0.index), $0.score] })
  }

  private func dumpPreviews() throws {
    let views: [(PreviewMapping.Scaling, Bool)] = [(.fit, false), (.fill, false), (.fill, true)]
    let rows = views.map { scaling, mirrored in
      let mapping = PreviewMapping(
        frameWidth: 480, frameHeight: 640, viewWidth: 300, viewHeight: 300, scaling: scaling,
        mirrored: mirrored)
      let box = mapping.toView(Box(x: 80, y: 160, width: 160, height: 320))
      let point = mapping.toView(Keypoint(x: 80, y: 160))
      return [box.x, box.y, box.width, box.height, point.x, point.y]
    }
    try dump("preview", rows)
  }

  private func dumpColors() throws {
    func frame(_ format: UInt32, _ matrix: String?, _ pixels: [UInt8]...) throws -> CameraFrame {
      let planes = pixels.map { pixel in Data((0..<40).map { pixel[$0 % pixel.count] }) }
      return try CVPixelBuffer(
        format: format, width: 4, height: 2, stride: 20, planes: planes, matrix: matrix
      ).frame(rotation: 90)
    }
    let full = kCVPixelFormatType_420YpCbCr8BiPlanarFullRange
    let video = kCVPixelFormatType_420YpCbCr8BiPlanarVideoRange
    let frames = try [
      frame(kCVPixelFormatType_32BGRA, nil, [30, 30, 200, 255]),
      frame(full, "ITU_R_601_4", [81], [99, 213]),
      frame(full, "ITU_R_709_2", [66], [109, 213]),
      frame(video, "ITU_R_709_2", [73], [111, 203]),
    ]
    let rows = frames.map { frame in
      var pixel: [Pixel] = [0]
      frame.read(xs: [1], ys: [3], padColor: 0, into: &pixel)
      let levels = (0..<3).map { Double(channelOf(pixel[0], $0)) }
      return [Double(frame.width), Double(frame.height)] + levels
    }
    try dump("colors", rows)
    XCTAssertThrowsError(try frame(full, "ITU_R_2020", [66], [109, 213]))
    do { _ = try frame(32, nil, [0]) } catch { try dump("other_format", "error: \(error)") }
  }
}
