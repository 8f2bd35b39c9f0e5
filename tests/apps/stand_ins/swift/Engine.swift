import Foundation

/// The pipe to engine.py, which takes the place of the binding's C library.
enum Engine {
  private static let requests = Pipe()
  private static let replies = Pipe()
  private static let process: Process = {
    let environment = ProcessInfo.processInfo.environment
    let process = Process()
    process.executableURL = URL(fileURLWithPath: environment["STAND_IN_PYTHON"]!)
    process.arguments = [environment["STAND_IN_ENGINE"]!]
    process.standardInput = requests
    process.standardOutput = replies
    try! process.run()
    return process
  }()

  /// Sends a request and returns the reply's fields. A field may be data or any text.
  @discardableResult
  static func call(_ request: [Any], orThrow failure: Error) throws -> [Data] {
    precondition(process.isRunning, "engine.py has ended")
    var message = encoded(request.count)
    for item in request {
      let field = item as? Data ?? Data("\(item)".utf8)
      message += encoded(field.count) + field
    }
    requests.fileHandleForWriting.write(message)
    let reply = (0..<readNumber()).map { _ in read(readNumber()) }
    guard reply[0].text == "ok" else { throw failure }
    return Array(reply.dropFirst())
  }

  private static func encoded(_ number: Int) -> Data {
    withUnsafeBytes(of: Int32(number).bigEndian) { Data($0) }
  }

  private static func read(_ count: Int) -> Data {
    let data = count == 0 ? Data() : replies.fileHandleForReading.readData(ofLength: count)
    precondition(data.count == count, "engine.py has ended")
    return data
  }

  private static func readNumber() -> Int {
    read(4).reduce(0) { $0 << 8 | Int($1) }
  }
}

extension Data {
  var text: String { String(decoding: self, as: UTF8.self) }
  var number: Int { Int(text)! }
}
