import Foundation
import com_example_in

// An app with its own names, which sees only what is public.

nonisolated struct Box { let left: Double }

nonisolated struct Category { let title: String? }

struct Frame { let number: Int }

actor Finder {
  func find(in pixels: Data) throws -> [(Category, Box)] {
    let detector = try Detector(preferGpu: true)
    detector.minScore = 0.6
    let frame = try CameraFrame.bgra(pixels, width: 2, height: 2)
    let crop = try Crop(frame, centerX: 1, centerY: 1, width: Double(frame.width), height: 1)
    let mapping = PreviewMapping(frameWidth: 2, frameHeight: 2, viewWidth: 9, viewHeight: 9)
    return try detector.run(crop).map { found in
      (Category(title: found.label), Box(left: mapping.toView(found.box).x))
    }
  }

  func read() throws -> [Any] {
    let found = try Paired().run(CameraFrame.rgba(Data(count: 4), width: 1, height: 1))
    let windows = try Echo().listen([Int16(0)])
    return [found.map(\.detection.mask), windows.map { ($0.start, $0.answer[0].floats()) }]
  }
}
