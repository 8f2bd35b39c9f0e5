import LiteRT
import XCTest

@testable import com_example_in

final class GpuTests: XCTestCase {
  func testSaysWhatItGot() throws {
    let frame = try CameraFrame.rgba(Data(count: 4), width: 1, height: 1)
    let onCpu = try Detector().run(frame).map(\.box)
    for gpu in [StandInGpu.missing, .refuses, .works] {
      StandInGpu.current = gpu
      XCTAssertFalse(try Detector().usesGpu)
      let model = try Detector(preferGpu: true)
      XCTAssertEqual(model.usesGpu, gpu == .works)
      XCTAssertEqual(try model.run(frame).map(\.box), onCpu)
    }
    XCTAssertThrowsError(try Detector(modelPath: bundledModelPath("Digits")))
  }
}
